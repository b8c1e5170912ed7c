use tokio::time::{advance, sleep_until};

use super::*;
use crate::kinds::spd::KIND;

const SECOND: Duration = Duration::from_secs(1);

fn notice(queue: &mut Queue, namespace: &str, name: &str, version: &str, priority: Priority) {
    queue.notice(
        &KIND,
        &ObjectName::new(namespace, name),
        version,
        Schedule { due: Instant::now(), priority, failures: 0 },
    );
}

fn fill(queue: &mut Queue, namespace: &str, count: usize, priority: Priority) {
    (0..count).for_each(|index| notice(queue, namespace, &index.to_string(), "1", priority));
}

async fn next(queue: &mut Queue) -> Job {
    advance(Duration::from_millis(20)).await;
    loop {
        match queue.poll() {
            Poll::Ready(job) => return job,
            Poll::NotBefore(start) => sleep_until(start).await,
            Poll::Idle => panic!("no job waits"),
        }
    }
}

/// Works off `count` jobs at 50 a second, and returns their namespaces.
async fn work(queue: &mut Queue, count: usize, end_in: impl Fn(&str) -> JobEnd) -> Vec<String> {
    let mut namespaces = Vec::new();
    for _ in 0..count {
        let job = next(queue).await;
        namespaces.push(job.namespace.to_string());
        let end = end_in(&job.namespace);
        queue.finish(job, end);
    }
    namespaces
}

fn share(namespaces: &[String], prefix: &str) -> usize {
    namespaces.iter().filter(|namespace| namespace.starts_with(prefix)).count()
}

#[tokio::test(start_paused = true)]
async fn namespaces_take_turns_and_fresh_changes_do_not_starve_the_backlog() {
    let mut queue = Queue::new();
    fill(&mut queue, "busy", 1_000, Priority::Fresh);
    fill(&mut queue, "calm", 5, Priority::Fresh);
    fill(&mut queue, "old", 1_000, Priority::Backlog);
    let order = work(&mut queue, 20, |_| JobEnd::Mended).await;
    assert_eq!(["busy", "calm", "old"].map(|namespace| share(&order, namespace)), [5, 5, 10]);
}

#[tokio::test(start_paused = true)]
async fn namespaces_that_fail_slow_only_themselves() {
    let mut queue = Queue::new();
    (0..30).for_each(|index| fill(&mut queue, &format!("broken-{index}"), 100, Priority::Fresh));
    let end_in = |namespace: &str| if namespace == "sound" { JobEnd::Mended } else { JobEnd::Failed };
    work(&mut queue, 100, end_in).await;
    fill(&mut queue, "sound", 500, Priority::Fresh);
    let (started, order) = (Instant::now(), work(&mut queue, 500, end_in).await);
    assert!(share(&order, "sound") >= 450 && started.elapsed() <= 11 * SECOND, "{}", share(&order, "sound"));
}

#[tokio::test(start_paused = true)]
async fn a_namespace_whose_writes_hang_occupies_one_worker() {
    let mut queue = Queue::new();
    fill(&mut queue, "hung", 100, Priority::Fresh);
    let _hung = next(&mut queue).await;
    assert!(matches!(queue.poll(), Poll::Idle));
}

#[tokio::test(start_paused = true)]
async fn a_namespace_that_is_not_selected_is_asked_about_once_for_all_its_objects() {
    let mut queue = Queue::new();
    fill(&mut queue, "outside", 1_000, Priority::Backlog);
    let started = Instant::now();
    work(&mut queue, 4, |_| JobEnd::Deferred(20 * SECOND)).await;
    assert_eq!((started.elapsed().as_secs(), queue.waiting_count()), (60, 1_000));
}

#[tokio::test(start_paused = true)]
async fn an_object_that_is_deleted_in_mid_repair_is_forgotten_however_the_job_ends() {
    for end in [JobEnd::Failed, JobEnd::Denied { version: "1".into() }, JobEnd::Deferred(SECOND)] {
        let mut queue = Queue::new();
        notice(&mut queue, "shop", "web", "1", Priority::Fresh);
        let job = next(&mut queue).await;
        queue.withdraw(&KIND, &ObjectName::new("shop", "web"));
        queue.finish(job, end);
        assert!(queue.lanes.is_empty() && matches!(queue.poll(), Poll::Idle));
    }
}

#[tokio::test(start_paused = true)]
async fn a_denied_object_waits_for_another_version() {
    let mut queue = Queue::new();
    notice(&mut queue, "shop", "web", "1", Priority::Fresh);
    work(&mut queue, 1, |_| JobEnd::Denied { version: "1".into() }).await;
    for (version, waiting) in [("1", 0), ("2", 1)] {
        notice(&mut queue, "shop", "web", version, Priority::Backlog);
        assert_eq!(queue.waiting_count(), waiting);
    }
}
