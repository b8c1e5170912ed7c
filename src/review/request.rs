//! A borrowed view of an AdmissionReview.

use crate::config::Config;
use crate::json::{Json, ParseError};
use crate::kinds::{self, Kind, Write};
use crate::{names, text};

/// A body that cannot be answered in its own protocol.
#[derive(Debug, thiserror::Error)]
pub enum Malformed {
    #[error("the body is {0}")]
    Json(#[from] ParseError),
    #[error("the body is not {0} with a request.uid")]
    Envelope(&'static str),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Create,
    Update,
    UpdateStatus,
    /// Deletes, connections and other subresources, which no hook looks at.
    Other,
}

impl Operation {
    pub fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::UpdateStatus => "status",
            Self::Other => "other",
        }
    }
}

pub struct Request<'a> {
    pub uid: &'a str,
    /// Absent where no hook applies, and the write passes in silence.
    pub kind: Option<&'static Kind>,
    pub operation: Operation,
    pub namespace: &'a str,
    pub write: Write<'a>,
    pub dry_run: bool,
    pub user: Json<'a>,
}

/// What the reply, the log and the metrics need of a request, after its body is gone.
pub struct Summary {
    pub uid: String,
    pub kind: Option<&'static Kind>,
    pub operation: Operation,
    pub namespace: String,
    pub name: String,
    pub username: String,
    pub dry_run: bool,
}

impl<'a> Request<'a> {
    pub fn read(review: Json<'a>, config: &Config) -> Result<Self, Malformed> {
        let [api_version, request] = review.pick(["apiVersion", "request"]);
        let keys =
            ["uid", "kind", "subResource", "namespace", "operation", "userInfo", "object", "oldObject", "dryRun"];
        let [uid, kind, sub_resource, namespace, operation, user, object, old, dry_run] = request.pick(keys);
        if api_version.text() != "admission.k8s.io/v1" || !(1..=128).contains(&uid.text().len()) {
            return Err(Malformed::Envelope("an admission.k8s.io/v1 AdmissionReview"));
        }
        let operation = match (operation.text(), sub_resource.text()) {
            ("CREATE", "") => Operation::Create,
            ("UPDATE", "") => Operation::Update,
            ("UPDATE", "status") => Operation::UpdateStatus,
            _ => Operation::Other,
        };
        let [group, version, kind] = kind.pick(["group", "version", "kind"]).map(Json::text);
        let old = Some(old).filter(|old| operation != Operation::Create && old.is_map());
        Ok(Self {
            uid: uid.text(),
            kind: kinds::find(group, version, kind, config).filter(|_| operation != Operation::Other),
            operation,
            namespace: namespace.text(),
            write: Write { object, old, to_status: operation == Operation::UpdateStatus },
            dry_run: dry_run.as_bool() == Some(true),
            user,
        })
    }

    /// The object's own name: with `generateName`, the request has none.
    pub fn name(&self) -> &'a str {
        self.write.object.at(&["metadata", "name"]).text()
    }

    pub fn summary(&self) -> Summary {
        let [namespace, name, username] = [self.namespace, self.name(), self.user.get("username").text()]
            .map(|text| text::shortened(text, names::MAX_NAME_BYTES).into_owned());
        let Self { kind, operation, dry_run, .. } = *self;
        Summary { uid: self.uid.into(), kind, operation, namespace, name, username, dry_run }
    }

    pub fn is_server_side_apply(&self) -> bool {
        self.write
            .object
            .at(&["metadata", "managedFields"])
            .items()
            .any(|entry| entry.get("operation").text() == "Apply")
    }
}
