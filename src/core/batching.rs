//! Decides whether a GPU's launches may be batched, and how.

use super::order::{Patching, Policy};
use crate::hip::{Driver, GraphTrust};
use crate::loaded;
use crate::log::{self, Level};
use crate::settings::{self, Batching};

/// Says in the log why there is none.
pub fn policy(driver: &Driver) -> Option<Policy> {
    let (settings, facts) = (settings::get(), driver.vendor.facts());
    if let Some(reason) = obstacle(settings.batching, driver.graphs.trust, loaded::possible_driver_caller) {
        log::write(Level::Info, format_args!("batching is off: {reason}"));
        return None;
    }
    let is_measured = settings.batching != Batching::Always;
    let patching = match () {
        () if facts.patches_graphs => Patching::Always,
        () if !is_measured && driver.graphs.updates_safely => Patching::WhileIdle,
        () => Patching::Never,
    };
    Some(Policy {
        shortest: if is_measured { facts.shortest_batch } else { 2 },
        longest: 32,
        repeats: if is_measured { 8 } else { 2 },
        is_measured,
        patching,
        // A timeline shows each batch on one queue.
        joins_streams: settings.trace.is_none(),
        has_branches: facts.replays_branches_quickly,
    })
}

/// The driver knows nothing of pending launches, so its own waits for the whole GPU would miss them. `caller` names
/// any loaded code that could make such a call.
fn obstacle(setting: Batching, trust: GraphTrust, caller: impl FnOnce() -> Option<String>) -> Option<String> {
    let reason = match (setting, trust) {
        (Batching::Off, _) => return Some("the settings turn it off".into()),
        (_, GraphTrust::Defective(defect)) => return Some(defect.into()),
        (Batching::Measured | Batching::Always, _) => return None,
        (_, GraphTrust::Doubtful(defect)) => {
            format!("{defect}, and this HIP does not say which ROCm it is from")
        }
        (_, GraphTrust::Untested) => "it has not been tested under this release of HIP".into(),
        (_, GraphTrust::Tested) => format!("{}, and so may wait for the GPU without SYCL", caller()?),
    };
    Some(format!("{reason}. URHIP_BATCH=1 turns it on"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn by_default_only_a_tested_release_batches_and_no_setting_makes_a_defective_one() {
        let releases =
            [GraphTrust::Tested, GraphTrust::Untested, GraphTrust::Doubtful(""), GraphTrust::Defective("")];
        let batches = |setting, caller: Option<&str>| {
            releases.map(|trust| obstacle(setting, trust, || caller.map(String::from)).is_none())
        };
        assert_eq!(batches(Batching::WhereSafe, None), [true, false, false, false]);
        assert_eq!(batches(Batching::WhereSafe, Some("a library")), [false; 4]);
        assert_eq!(batches(Batching::Measured, Some("a library")), [true, true, true, false]);
        assert_eq!(batches(Batching::Off, None), [false; 4]);
    }
}
