use serde_json::{Value, json};
use tokio::time::advance;

use super::*;
use crate::cluster::fake::{self, Server};
use crate::cluster::registration::NEXT_SECRET;
use crate::config::Config;

const LIFETIME: Duration = Duration::from_secs(600);
const MOMENT: Duration = Duration::from_millis(1);

/// One replica, and the mutating configuration as the API server stores it.
struct Scene {
    cluster: Cluster,
    callers: Callers,
}

fn configuration(clients: impl IntoIterator<Item = Value>) -> Value {
    let hook = |client| json!({"name": "a.b.c", "admissionReviewVersions": ["v1"], "sideEffects": "None", "clientConfig": client});
    json!({"metadata": {"name": NAME, "resourceVersion": "7"}, "webhooks": Vec::from_iter(clients.into_iter().map(hook))})
}

fn service(path: Option<&str>) -> Value {
    json!({"service": {"name": "admitd", "namespace": "admitd-system", "path": path}})
}

fn path_of(stored: &Value, hook: usize) -> &str {
    stored["webhooks"][hook]["clientConfig"]["service"]["path"].as_str().unwrap()
}

impl Scene {
    fn show(&self, stored: &Value) {
        let stored = serde_json::from_value(stored.clone()).ok();
        self.cluster.registration.send_modify(|registration| registration.set_mutating(stored, "admitd-system"));
    }

    /// Applies the replica's next patch, and lets it see the result.
    async fn take_patch(&self, server: &mut Server, stored: &mut Value) {
        let call = server.expect("PATCH", "mutatingwebhookconfigurations/admitd").await;
        let patch: json_patch::Patch = serde_json::from_value(call.body.clone()).unwrap();
        assert!(patch.0.iter().any(|operation| operation.path().as_str() == "/metadata/resourceVersion"));
        json_patch::patch(stored, &patch).unwrap();
        call.answer(stored.clone());
        self.show(stored);
        tokio::time::sleep(MOMENT).await;
    }

    fn admits(&self, path: &str) -> bool {
        self.callers.admits(ConfigurationKind::Mutating, path, false)
    }
}

async fn play(script: impl AsyncFnOnce(&Scene, &mut Server)) {
    let (client, mut server) = fake::start();
    let cluster = Cluster::new(client, Config::default(), "admitd-system".into());
    let scene = Scene { cluster, callers: Callers::new(false, LIFETIME) };
    tokio::select! {
        () = scene.callers.maintain(&scene.cluster) => unreachable!(),
        () = script(&scene, &mut server) => {}
    }
}

#[tokio::test(start_paused = true)]
async fn a_secret_is_served_before_it_is_used_and_for_a_while_after() {
    play(async |scene, server| {
        let mut stored = configuration([service(None), service(None)]);
        scene.show(&stored);
        scene.take_patch(server, &mut stored).await;
        let (first, started) = (path_of(&stored, 0).to_owned(), Instant::now());
        let second = format!("/mutate/{}", stored["metadata"]["annotations"][NEXT_SECRET].as_str().unwrap());
        assert!(path_of(&stored, 1) == first && first != second && scene.admits(&first) && scene.admits(&second));
        assert!(!["/mutate", "/mutate/", &first[..first.len() - 1]].iter().any(|path| scene.admits(path)));
        assert!(!scene.callers.admits(ConfigurationKind::Validating, &first.replace("mutate", "validate"), false));

        scene.take_patch(server, &mut stored).await;
        assert!(started.elapsed() >= LIFETIME && path_of(&stored, 1) == second && scene.admits(&first));
        advance(SECRET_OVERLAP).await;
        assert!(!scene.admits(&first) && scene.admits(&second) && !scene.callers.is_open());
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn only_an_absent_path_is_filled_and_only_an_own_one_replaced() {
    play(async |scene, server| {
        let by_url = json!({"url": "https://admitd.example.com:8443"});
        let mut stored = configuration([service(Some("/mutate")), service(Some("/mutate/mine")), by_url]);
        scene.show(&stored);
        for _ in 0..2 {
            scene.take_patch(server, &mut stored).await;
            let url = stored["webhooks"][2]["clientConfig"]["url"].as_str().unwrap();
            assert!(scene.admits(url.strip_prefix("https://admitd.example.com:8443").unwrap()));
            assert_eq!([path_of(&stored, 0), path_of(&stored, 1)], ["/mutate", "/mutate/mine"]);
        }
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_hand_written_registration_is_served_as_it_is_until_its_path_goes() {
    play(async |scene, server| {
        scene.show(&configuration([service(Some("/mutate"))]));
        tokio::time::sleep(3 * LIFETIME).await;
        server.assert_no_call();
        assert!(scene.admits("/mutate") && scene.callers.is_open());

        let mut stored = configuration([service(None)]);
        scene.show(&stored);
        assert!(Callers::obstacle(&scene.cluster.registration.borrow()).is_some());
        server.expect("PATCH", "").await.fail(500);
        scene.take_patch(server, &mut stored).await;
        advance(OPEN_OVERLAP).await;
        assert!(!scene.admits("/mutate") && !scene.callers.is_open() && scene.admits(path_of(&stored, 0)));
    })
    .await;
}
