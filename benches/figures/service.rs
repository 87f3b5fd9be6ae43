//! How quickly a busy service answers, and what an idle one costs.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};
use std::{fs, thread};

use crate::measure::*;

const SUBSCRIBERS: usize = 500;
const REQUESTS: usize = 5_000;
const IDLE: Duration = Duration::from_secs(15);
/// Says what it does ten times a second, and every subscriber hears it.
const TALKATIVE_AGENT: &str = "cat >/dev/null; while :; do date +%N >&2; date +%N; sleep 0.1; done";

fn call(socket: &mut BufReader<UnixStream>, method: &str) -> String {
    let request = format!("{{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"{method}\"}}\n");
    socket.get_mut().write_all(request.as_bytes()).unwrap();
    let mut reply = String::new();
    socket.read_line(&mut reply).unwrap();
    assert!(reply.contains("\"result\""), "{reply}");
    reply
}

/// How often the process's threads have been woken.
fn wake_ups(pid: u32) -> f64 {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap();
    threads
        .filter_map(|thread| {
            status_field(&thread.unwrap().path().join("status"), "voluntary_ctxt_switches")
        })
        .sum()
}

pub fn status_and_idling() {
    let scratch = Scratch::with_tasks(100, TALKATIVE_AGENT, |_| ());
    let mut service = scratch.specorch(&["serve"]).spawn().unwrap();
    let connect =
        || UnixStream::connect(scratch.path(".kiro/state/control.sock")).map(BufReader::new);
    // Long enough for start-up, and for the runtime's spare threads to retire.
    thread::sleep(IDLE);
    let before = wake_ups(service.id());
    thread::sleep(IDLE);
    let (woken, resident) =
        (wake_ups(service.id()) - before, memory(service.id(), "VmRSS").unwrap());
    println!("  idle: {resident:.1} MiB, woken {woken} times in {IDLE:?}");

    let listeners: Vec<_> = (0..SUBSCRIBERS)
        .map(|_| {
            let mut subscriber = connect().unwrap();
            call(&mut subscriber, "subscribe");
            thread::spawn(move || io::copy(&mut subscriber, &mut io::sink()).unwrap())
        })
        .collect();
    let mut socket = connect().unwrap();
    call(&mut socket, "run");
    thread::sleep(Duration::from_secs(1));
    let times: Vec<f64> = (0..REQUESTS)
        .map(|_| {
            thread::sleep(Duration::from_millis(1));
            let started = Instant::now();
            assert!(call(&mut socket, "status").contains("\"running\""));
            milliseconds(started.elapsed())
        })
        .collect();
    let resident = memory(service.id(), "VmRSS").unwrap();
    call(&mut socket, "shutdown");
    service.wait().unwrap();
    let heard = median(listeners.into_iter().map(|listener| listener.join().unwrap() as f64));
    println!(
        "  status with {SUBSCRIBERS} subscribers, each sent {:.0} KB: {:.2} ms median, {:.2} ms at p99; {resident:.1} MiB",
        heard / 1e3,
        median(times.clone()),
        percentile(99, times),
    );
}
