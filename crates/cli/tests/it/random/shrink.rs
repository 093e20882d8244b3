//! Makes a short script of a fault.

use rowtide_testkit::Server;

use super::episode::{Episode, Fault, Step};
use super::session::Session;

/// Leaves out ever smaller runs of steps, for as long as the last one fails the same check.
pub(super) fn shrink(server: &Server, mut fault: Fault) -> Fault {
    let last = fault.steps.len() - 1;
    let accepted = fault.steps.iter().enumerate().filter(|(index, step)| step.accepted || *index == last);
    let accepted: Vec<_> = accepted.map(|(_, step)| step.clone()).collect();
    try_steps(server, &mut fault, &accepted);

    let mut run = fault.steps.len();
    while run > 1 {
        run = run.div_ceil(2);
        let mut end = fault.steps.len() - 1;
        while end > 0 {
            let start = end.saturating_sub(run);
            let fewer = [&fault.steps[..start], &fault.steps[end..]].concat();
            try_steps(server, &mut fault, &fewer);
            end = start;
        }
    }
    fault
}

fn try_steps(server: &Server, fault: &mut Fault, steps: &[Step]) {
    match Episode::replay(server, steps, fault.check) {
        Err(smaller) if smaller.check == fault.check && smaller.steps.len() == steps.len() => *fault = smaller,
        _ => {}
    }
}

/// The steps, with `\xNN` for each byte that is not UTF-8.
pub(super) fn script(fault: &Fault) -> String {
    let mut script = format!("{};\n", Session::OPENING);
    for step in &fault.steps {
        script
            .extend(step.sql.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())));
        script += ";\n";
    }
    script
}
