// Static glibc warns that it cannot load plugins for names. It has hosts files and DNS built in, and needs none.
#![cfg_attr(target_feature = "crt-static", allow(linker_messages))]

fn main() -> std::process::ExitCode {
    admitd::cli::main()
}
