use std::sync::Mutex;

use ractor::{Actor, ActorProcessingErr, ActorRef};

use super::*;
use crate::supervision::{ChildSpec, Supervisor, Tree};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Item {
    Number(usize),
    Chatter,
    /// The actor dies after taking it, with the rest of its batch in hand.
    Fatal,
    Refused,
    Lost(u64),
}

impl Deliverable for Item {
    fn is_droppable(&self) -> bool {
        *self == Self::Chatter
    }

    fn loss_notice(&self, count: u64) -> Self {
        Self::Lost(count)
    }
}

type Taken = Arc<Mutex<Vec<Item>>>;
struct Collector;
struct Collect(Batch<Item>, RpcReplyPort<Result<()>>);

impl Actor for Collector {
    type Msg = Collect;
    type State = (Acknowledgements, Taken);
    type Arguments = Self::State;

    async fn pre_start(
        &self,
        _: ActorRef<Collect>,
        state: Self::State,
    ) -> Result<Self::State, ActorProcessingErr> {
        Ok(state)
    }

    async fn handle(
        &self,
        _: ActorRef<Collect>,
        Collect(batch, reply): Collect,
        (acknowledged, taken): &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        let mut outcome = Ok(());
        for &item in acknowledged.take(&batch) {
            taken.lock().unwrap().push(item);
            match item {
                Item::Fatal => return Err("fatal".into()),
                Item::Refused => outcome = Err(Error::internal("refused")),
                _ => {}
            }
        }
        let _ = reply.send(outcome);
        Ok(())
    }
}

async fn start() -> (ReliableSender<Item>, Taken, Tree) {
    let (handle, taken) = (Handle::new(), Taken::default());
    let state = (Acknowledgements::default(), taken.clone());
    let child = ChildSpec::new("collector", &handle, move || (Collector, state.clone()));
    let tree = Supervisor::builder("root")
        .limits(9, 5)
        .child(child)
        .build()
        .unwrap()
        .start()
        .await
        .unwrap();
    let (reliable, task) = ReliableSender::new(handle, Collect);
    tokio::spawn(task);
    (reliable, taken, tree)
}

#[tokio::test]
async fn a_death_before_the_acknowledgement_loses_and_doubles_nothing() {
    let (reliable, taken, tree) = start().await;
    let items = [Item::Number(1), Item::Fatal, Item::Number(2), Item::Fatal];
    items.into_iter().for_each(|item| reliable.post(item));
    reliable.flush().await.unwrap();
    assert_eq!(*taken.lock().unwrap(), items);
    assert_eq!(tree.children()[0].restarts, 2);
}

#[tokio::test]
async fn chatter_leaves_room_and_an_overflow_is_told() {
    let (reliable, taken, _tree) = start().await;
    (0..2 * MAX_QUEUED).for_each(|_| reliable.post(Item::Chatter));
    (0..MAX_QUEUED).for_each(|n| reliable.post(Item::Number(n)));
    reliable.flush().await.unwrap();

    let taken = taken.lock().unwrap();
    let room = MAX_QUEUED / 2 - 1;
    let expected = (0..room).map(Item::Number).chain([Item::Lost((MAX_QUEUED - room) as u64)]);
    assert!(taken.iter().copied().filter(|&item| item != Item::Chatter).eq(expected));
}

#[tokio::test]
async fn a_flush_gives_the_actors_error_once_and_fails_when_the_tree_is_gone() {
    let (reliable, _, tree) = start().await;
    reliable.post(Item::Refused);
    assert_eq!(reliable.flush().await.unwrap_err().message, "refused");
    assert_eq!(reliable.flush().await, Ok(()));

    tree.shutdown().await;
    reliable.post(Item::Number(1));
    assert_eq!(reliable.flush().await, Err(undelivered()));
}
