//! `cargo xtask demo`: the main promises, each read back with real kubectl.

use std::path::Path;
use std::process::Command;
use std::sync::mpsc;

use anyhow::{Result, bail, ensure};
use xtask::cluster::Cluster;
use xtask::process::Ran;
use xtask::replica::Options;
use xtask::{objects, tools};

const HASH: &str = r"{.metadata.annotations.codeco\.he-codeco\.eu/config-hash}";
const FAILURES: &str = r#"-o=jsonpath={range .status.appMetrics.serviceMetrics[*]}{.podName}: avgServiceFailure={.avgServiceFailure}{"\n"}{end}"#;

struct Demo<'a> {
    binary: &'a Path,
    cluster: &'a Cluster,
    interrupts: &'a mpsc::Receiver<()>,
}

impl Demo<'_> {
    /// Shows a command and its output, which must contain `expected`.
    fn kubectl(&self, arguments: &[&str], expected: &str) -> Result<()> {
        let quoted = |argument: &&str| {
            if argument.contains(['{', ' ']) { format!("'{argument}'") } else { argument.to_string() }
        };
        println!("$ kubectl {}", Vec::from_iter(arguments.iter().map(quoted)).join(" "));
        self.print(self.cluster.kubectl(arguments, ""), expected)
    }

    fn print(&self, ran: Ran, expected: &str) -> Result<()> {
        if self.interrupts.try_recv().is_ok() {
            bail!("interrupted");
        }
        let output = ran.stderr + &ran.stdout;
        println!("{}", output.trim_end());
        ensure!(output.contains(expected), "expected {expected:?} in that output");
        Ok(())
    }

    fn write_status(&self, entries: &str, expected: &str) -> Result<()> {
        let patch = format!(r#"-p={{"status":{{"appMetrics":{{"serviceMetrics":[{entries}]}}}}}}"#);
        self.kubectl(&["patch", "codecoapp", "shop", "--subresource=status", "--type=merge", &patch], "patched")?;
        self.kubectl(&["get", "codecoapp", "shop", FAILURES], expected)
    }

    fn show(&self) -> Result<()> {
        println!("\n# A CodecoApp gets its defaults and its hash.");
        self.kubectl(&["apply", "-f", "examples/app.yaml"], "created")?;
        let fields = format!("-o=custom-columns=QOS:.spec.qosClass,SECURITY:.spec.securityClass,HASH:{HASH}");
        self.kubectl(&["get", "codecoapp", "shop", &fields], "BestEffort")?;

        println!("\n# A status written without avgServiceFailure is read back with it.");
        self.write_status(
            r#"{"podName":"shop-orders","avgServiceFailure":"0.25"},{"podName":"shop-storefront"}"#,
            "shop-storefront: avgServiceFailure=0\n",
        )?;
        println!("\n# A measured value follows its pod when the next write omits it.");
        self.write_status(
            r#"{"podName":"shop-storefront"},{"podName":"shop-orders"}"#,
            "shop-orders: avgServiceFailure=0.25",
        )?;

        println!("\n# An invalid app is denied, with every fault at once.");
        self.kubectl(&["apply", "-f", "examples/denied/app.yaml"], "[codeco-service-name]")?;

        println!("\n# An SPD gets its apiVersion and Katalyst's hash. The Deployment beside it passes in silence.");
        self.kubectl(&["apply", "-f", "examples/spd.yaml"], "web created")?;
        let fields = r"-o=custom-columns=TARGET:.spec.targetRef.apiVersion,HASH:{.metadata.annotations.spd\.katalyst\.kubewharf\.io/config\.hash}";
        self.kubectl(&["get", "spd", "web", fields], "apps/v1")?;

        println!("\n# A second SPD for that workload is denied.");
        self.kubectl(&["apply", "-f", "examples/denied/second-spd.yaml"], "[spd-duplicate-target]")?;

        println!("\n# An audit finds the invalid app that was stored before admitd.\n$ admitd audit");
        let audit = Ran::new(
            Command::new(self.binary).arg("audit").env_clear().env("KUBECONFIG", &self.cluster.kubeconfig),
            "",
        );
        self.print(audit, "[codeco-service-name]")?;

        println!("\n# That app is not trapped.");
        self.kubectl(&["label", "codecoapp", "legacy", "team=billing"], "labeled")?;
        self.kubectl(&["delete", "codecoapp", "legacy"], "deleted")
    }
}

pub fn run(keep: bool, binary: &Path) -> Result<()> {
    let kubectl = tools::control_plane("kubectl");
    // With a handler, Ctrl-C unwinds, which stops the servers and removes their folder.
    let (sender, interrupts) = mpsc::channel();
    ctrlc::set_handler(move || _ = sender.send(()))?;

    println!("# Starting etcd, kube-apiserver and admitd on 127.0.0.1.");
    let cluster = Cluster::empty(binary, &[]);
    cluster.add_crds(&objects::crds());
    cluster
        .api
        .create(&objects::with(
            objects::app("default", "legacy", 1),
            "/spec/codecoapp-msspec/0/serviceName",
            "Legacy_Service".into(),
        ))
        .ok();
    cluster.install();
    let replica = cluster.serve(&Options::default());
    cluster.wait_for_crd_field();
    Demo { binary, cluster: &cluster, interrupts: &interrupts }.show()?;

    if keep {
        println!("\n# The cluster stays up until Ctrl-C. Its kubectl is {}.", kubectl.display());
        println!(
            "# Metrics are at http://{}/metrics, and the log is {}.",
            replica.ops_address,
            replica.root.join("log").display()
        );
        println!("export KUBECONFIG={}", cluster.kubeconfig.display());
        interrupts.recv()?;
    }
    Ok(())
}
