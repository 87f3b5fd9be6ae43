use spec_orchestrator::supervision::{ChildSpec, Handle};

fn main() {
    let handle = Handle::<()>::new();
    let _ = ChildSpec::new("child", &handle, || "no actor");
}
