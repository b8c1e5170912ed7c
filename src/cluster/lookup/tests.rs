use serde_json::json;
use tokio::time::sleep;

use super::*;
use crate::cluster::fake::{self, spd};
use crate::kinds::spd::KIND;

const SECOND: Duration = Duration::from_secs(1);

fn query(name: &str) -> Query {
    Query::named(KIND.resource(), "shop", name, &[&["spec"]])
}

async fn count(lookups: &Lookups, query: Query) -> Option<usize> {
    let answer = lookups.ask(&Question::Objects(query), 10 * SECOND, Instant::now() + SECOND).await?;
    let Fact::Objects(found) = answer else { panic!("another kind of answer") };
    Some(found.len())
}

#[tokio::test(start_paused = true)]
async fn callers_share_one_fetch_until_its_answer_is_too_old() {
    let (client, mut server) = fake::start();
    let lookups = Lookups::new(client);
    let serve = async { server.expect("GET", "/web").await.answer(spd("web", "web")) };
    assert_eq!(
        tokio::join!(count(&lookups, query("web")), count(&lookups, query("web")), serve),
        (Some(1), Some(1), ())
    );
    assert_eq!(count(&lookups, query("web")).await, Some(1));
    server.assert_no_call();

    sleep(11 * SECOND).await;
    let serve = async { server.expect("GET", "/web").await.fail(404) };
    assert_eq!(tokio::join!(count(&lookups, query("web")), serve).0, Some(0));
}

#[tokio::test(start_paused = true)]
async fn a_slow_list_outlives_its_caller_and_serves_the_next() {
    let (client, mut server) = fake::start();
    let (lookups, all) = (Lookups::new(client), || Query { name: None, ..query("") });
    assert_eq!([count(&lookups, all()).await, count(&lookups, all()).await], [None, None]);
    server.expect("GET", "limit=").await.list("1", [spd("a", "a"), spd("b", "b")]);
    assert_eq!(count(&lookups, all()).await, Some(2));
    server.assert_no_call();
}

#[tokio::test(start_paused = true)]
async fn a_failure_is_no_answer_and_is_not_repeated_at_once() {
    let (client, mut server) = fake::start();
    let lookups = Lookups::new(client);
    for _ in 0..2 {
        let serve = async { server.expect("GET", "/web").await.fail(403) };
        assert_eq!(tokio::join!(count(&lookups, query("web")), serve).0, None);
        assert_eq!(count(&lookups, query("web")).await, None);
        server.assert_no_call();
        sleep(2 * SECOND).await;
    }
}

#[tokio::test(start_paused = true)]
async fn the_last_discovery_stands_in_for_one_that_fails() {
    let (client, mut server) = fake::start();
    let lookups = Lookups::new(client);
    let ask = || lookups.ask(&Question::ServedKinds, SECOND, Instant::now() + SECOND);
    let resources = json!([{"responseKind": {"kind": "Deployment"}}]);
    let groups = json!({"items": [{"metadata": {"name": "apps"}, "versions": [{"resources": resources}]}]});
    tokio::join!(ask(), async { server.expect("GET", "/apis").await.answer(groups) });
    sleep(5 * SECOND).await;
    let (answer, ()) = tokio::join!(ask(), async { server.expect("GET", "/apis").await.fail(503) });
    assert!(
        matches!(answer, Some(Fact::ServedKinds(served)) if served[0].kind == "Deployment" && served[0].group == "apps")
    );
}

#[tokio::test(start_paused = true)]
async fn a_name_that_nothing_can_have_is_not_looked_up() {
    let (client, mut server) = fake::start();
    assert_eq!(count(&Lookups::new(client), query("../secrets/a")).await, Some(0));
    server.assert_no_call();
}
