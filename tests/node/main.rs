//! The release's own files on a real node, with a kubelet, containerd and kube-proxy. `.ci/release` runs these.

mod guards;
mod installation;
mod rollouts;
mod writers;
