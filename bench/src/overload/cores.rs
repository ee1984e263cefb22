//! Gives the load one core and Fanline the rest, so that sending more takes nothing from what is measured.

use nix::{
    sched::{CpuSet, sched_getaffinity, sched_setaffinity},
    unistd::Pid,
};

use crate::system::System;

const THIS_THREAD: u32 = 0;

pub struct Cores {
    load: CpuSet,
    fanline: CpuSet,
}

impl Cores {
    /// The cores as they are, and the same divided.
    pub fn shared_and_divided() -> (Self, Self) {
        let all = sched_getaffinity(Pid::this()).unwrap();
        let mut cores = (0..CpuSet::count()).filter(|&core| all.is_set(core).unwrap());
        let (second, mut divided) = (cores.nth(1).expect("two cores"), Self { load: CpuSet::new(), fanline: all });
        divided.load.set(second).unwrap();
        divided.fanline.unset(second).unwrap();
        (Self { load: all, fanline: all }, divided)
    }

    /// Starts Fanline empty on its cores. The services and the database's connections inherit them.
    pub async fn start_empty(&self, fanline: &mut System) {
        fanline.processes.iter().chain([&THIS_THREAD]).for_each(|&process| confine(process, &self.fanline));
        fanline.start_empty().await;
        confine(THIS_THREAD, &self.load);
    }
}

fn confine(process: u32, cores: &CpuSet) {
    sched_setaffinity(Pid::from_raw(process.cast_signed()), cores).unwrap();
}
