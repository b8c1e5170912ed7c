//! A repository on disk, in which offline commands run as a user would run them.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use xtask::tools;

use super::*;

pub struct Folder {
    root: tempfile::TempDir,
    /// All that is on the commands' PATH.
    programs: tempfile::TempDir,
}

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self { root: tempfile::tempdir().unwrap(), programs: tempfile::tempdir().unwrap() };
        files.iter().for_each(|(name, content)| folder.write(name, content));
        folder.install("kubectl", &tools::control_plane("kubectl"));
        folder
    }

    pub fn with_helm(files: &[(&str, &str)]) -> Self {
        let folder = Self::with(files);
        folder.install("helm", &tools::helm());
        folder
    }

    fn install(&self, name: &str, program: &Path) {
        std::os::unix::fs::symlink(program, self.programs.path().join(name)).unwrap();
    }

    /// Puts a shell script on PATH.
    pub fn fake(&self, name: &str, script: &str) {
        let path = self.programs.path().join(name);
        // Through a child, since a file that this process holds open for writing cannot be run by another thread.
        Ran::new(Command::new("tee").arg(&path), format!("#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n")).ok();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn link(&self, name: &str, target: impl AsRef<Path>) {
        std::os::unix::fs::symlink(target, self.path(name)).unwrap();
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command.current_dir(&self.root).env_clear().env("PATH", self.programs.path()).args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        Ran::new(&mut self.command(arguments), "")
    }

    /// The exit code of `check`, and each finding as `rule file:line`.
    #[track_caller]
    pub fn check(&self, arguments: &[&str]) -> (i32, Vec<String>) {
        summary(&self.run(&[&["check", "--format=json"], arguments].concat()))
    }
}

#[track_caller]
pub fn summary(ran: &Ran) -> (i32, Vec<String>) {
    let describe = |finding: &Value| {
        let file = finding["file"].as_str().map_or_default(|file| format!(" {file}"));
        let line = finding["line"].as_u64().map_or_default(|line| format!(":{line}"));
        format!("{}{file}{line}", text(&finding["rule"]))
    };
    let found = findings(ran).iter().map(describe).collect();
    (ran.code.unwrap(), found)
}

pub fn expect(code: i32, found: &[&str]) -> (i32, Vec<String>) {
    (code, found.iter().map(|finding| finding.to_string()).collect())
}

/// An app of one container, whose line 12 is `line`.
pub fn app_with(line: &str) -> String {
    format!(
        "apiVersion: codeco.he-codeco.eu/v1alpha1\nkind: CodecoApp\nmetadata:\n  name: demo\nspec:\n  codecoapp-msspec:\n  \
         - serviceName: web\n    podspec:\n      containers:\n      - name: web\n        image: example.com/web:1\n        {line}\n"
    )
}

/// Its line 4 has the target.
pub fn spd_for(name: &str, deployment: &str) -> String {
    format!(
        "apiVersion: workload.katalyst.kubewharf.io/v1alpha1\nkind: ServiceProfileDescriptor\nmetadata: {{name: {name}}}\n\
         spec: {{targetRef: {{kind: Deployment, name: {deployment}}}}}\n"
    )
}
