//! What a command costs, from its start to its end.

use std::fmt;
use std::process::{Command, Stdio};
use std::time::Duration;

use xtask::process::{cpu_of_children, memory_of};

use super::{median, timed};

pub struct Cost {
    pub seconds: f64,
    pub cpu_seconds: f64,
    /// At its peak, in MiB.
    pub memory: f64,
}

impl fmt::Display for Cost {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:.3} s, {:.0} MiB", self.seconds, self.memory)
    }
}

/// The medians of commands that must succeed. They take turns.
pub fn measure<const N: usize>(mut commands: [&mut Command; N], rounds: usize) -> [Cost; N] {
    let mut samples = [(); N].map(|()| Vec::new());
    for _ in 0..rounds {
        commands.iter_mut().zip(&mut samples).for_each(|(command, samples)| samples.push(sample(command)));
    }
    samples.map(|samples| {
        let median_of = |field: fn(&Cost) -> f64| median(samples.iter().map(field).collect());
        Cost {
            seconds: median_of(|cost| cost.seconds),
            cpu_seconds: median_of(|cost| cost.cpu_seconds),
            memory: median_of(|cost| cost.memory),
        }
    })
}

/// Runs it twice, since watching its memory takes processor time from it.
fn sample(command: &mut Command) -> Cost {
    let before = cpu_of_children();
    let (took, status) = timed(|| command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap());
    assert!(status.success(), "{command:?}");
    let (cpu, mut child, mut memory) = (cpu_of_children() - before, command.spawn().unwrap(), 0.0);
    while let Some(peak) = memory_of(child.id(), "VmHWM") {
        memory = peak;
        std::thread::sleep(Duration::from_micros(200));
    }
    child.wait().unwrap();
    Cost { seconds: took.as_secs_f64(), cpu_seconds: cpu.as_secs_f64(), memory }
}
