//! A client of the API server that retries no answer of a webhook's, and hides nothing.

use std::time::Duration;

use serde_json::{Value, json};
use ureq::tls::{Certificate, RootCerts, TlsConfig};

#[derive(Clone)]
pub struct Client {
    agent: ureq::Agent,
    server: String,
    token: String,
}

#[derive(Debug)]
pub struct Reply {
    /// Zero if the server could not be reached.
    pub code: u16,
    pub body: Value,
    pub warnings: Vec<String>,
}

impl Reply {
    pub fn is_ok(&self) -> bool {
        (200..300).contains(&self.code)
    }

    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(self.is_ok(), "the request failed with {}: {}", self.code, self.body);
        self.body
    }

    pub fn message(&self) -> &str {
        self.body["message"].as_str().unwrap_or_default()
    }
}

/// The collection that an object belongs in.
pub fn collection_of(object: &Value) -> String {
    let (api_version, kind) = (object["apiVersion"].as_str().unwrap(), object["kind"].as_str().unwrap());
    let namespace =
        object["metadata"]["namespace"].as_str().map_or_default(|namespace| format!("/namespaces/{namespace}"));
    format!(
        "/{}/{api_version}{namespace}/{}s",
        if api_version.contains('/') { "apis" } else { "api" },
        kind.to_lowercase()
    )
}

pub fn path_of(object: &Value) -> String {
    format!("{}/{}", collection_of(object), object["metadata"]["name"].as_str().unwrap())
}

impl Client {
    pub fn new(server: &str, ca: &str, token: &str) -> Self {
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(crate::pki::provider())
            .root_certs(RootCerts::new_with_certs(&[Certificate::from_pem(ca.as_bytes()).unwrap()]));
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .proxy(None)
            .http_status_as_error(false)
            .user_agent("xtask");
        let config = config
            .timeout_global(Some(Duration::from_secs(90)))
            .max_idle_connections(64)
            .max_idle_connections_per_host(64);
        Self { agent: config.build().into(), server: server.into(), token: token.into() }
    }

    pub fn with_token(&self, token: &str) -> Self {
        Self { token: token.into(), ..self.clone() }
    }

    pub fn call(&self, method: &str, path: &str, media_type: &str, body: impl ToString) -> Reply {
        // The answer, before any admission, to a request that meets a change of its CRD. kubectl retries it too.
        let is_settled = |reply: &Reply| reply.message() != "apiserver is shutting down";
        crate::wait_for("a CRD's new handler", || {
            Some(self.call_once(method, path, media_type, body.to_string())).filter(is_settled)
        })
    }

    fn call_once(&self, method: &str, path: &str, media_type: &str, body: String) -> Reply {
        let request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.server));
        let request =
            request.header("authorization", format!("Bearer {}", self.token)).header("content-type", media_type);
        let exchange = || {
            let mut response = self.agent.run(request.body(body)?)?;
            let warnings =
                response.headers().get_all("warning").iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
            let warnings = warnings.map(|line| serde_json::from_str(&line["299 - ".len()..]).unwrap()).collect();
            let text = response.body_mut().with_config().limit(1 << 30).read_to_string()?;
            Ok(Reply {
                code: response.status().as_u16(),
                body: serde_json::from_str(&text).unwrap_or(text.into()),
                warnings,
            })
        };
        exchange().unwrap_or_else(|error: ureq::Error| Reply {
            code: 0,
            body: json!({"message": error.to_string()}),
            warnings: Vec::new(),
        })
    }

    pub fn get(&self, path: &str) -> Reply {
        self.call("GET", path, "application/json", "")
    }

    #[track_caller]
    pub fn list(&self, path: &str) -> Vec<Value> {
        serde_json::from_value(self.get(path).ok()["items"].take()).unwrap()
    }

    /// The object as it is stored now.
    #[track_caller]
    pub fn read(&self, object: &Value) -> Value {
        self.get(&path_of(object)).ok()
    }

    pub fn create(&self, object: &Value) -> Reply {
        self.call("POST", &collection_of(object), "application/json", object)
    }

    pub fn dry_run(&self, object: &Value) -> Reply {
        self.call("POST", &(collection_of(object) + "?dryRun=All"), "application/json", object)
    }

    pub fn replace(&self, object: &Value) -> Reply {
        self.call("PUT", &path_of(object), "application/json", object)
    }

    pub fn apply(&self, object: &Value, manager: &str) -> Reply {
        self.call(
            "PATCH",
            &format!("{}?fieldManager={manager}", path_of(object)),
            "application/apply-patch+yaml",
            object,
        )
    }

    pub fn merge(&self, object: &Value, patch: Value) -> Reply {
        self.call("PATCH", &path_of(object), "application/merge-patch+json", patch)
    }

    pub fn json_patch(&self, path: &str, operations: Value) -> Reply {
        self.call("PATCH", path, "application/json-patch+json", operations)
    }

    /// Replaces the whole status, as a typed client does.
    pub fn set_status(&self, object: &Value, status: Value) -> Reply {
        self.json_patch(&(path_of(object) + "/status"), json!([{"op": "add", "path": "/status", "value": status}]))
    }

    pub fn delete(&self, object: &Value) -> Reply {
        self.call("DELETE", &path_of(object), "application/json", "")
    }
}
