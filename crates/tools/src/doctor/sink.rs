//! The sink, and its topics.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use rowtide_change::{Addressing, TopicTemplate};
use rowtide_engine::wording::{counted, listed, quoted};
use rowtide_sinks::TopicSurvey;

use super::check::{CheckResult, Prerequisite, pass_unless};
use super::context::Context;
use super::tables;

/// How long a broker has for its first answer, so that one which is down does not take up the whole timeout.
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) fn producer(context: &Context) -> CheckResult {
    let deadline = Instant::now() + PATIENCE.min(context.doctor.timeout / 2);
    let look_up = || Ok(context.config().producer.check(deadline)?);
    context.producer.get(look_up).cloned()
}

pub(super) fn topics(context: &Context) -> CheckResult {
    let deadline = Instant::now() + context.doctor.timeout;
    producer(context).found_by(&format!("{}-producer", context.doctor.producer))?;
    let names =
        context.config().output.addressing.as_ref().map_or(Ok(BTreeSet::new()), |of| topic_names(context, of))?;
    let TopicSurvey { missing, creates_topics, faults } = match context.config().producer.topics() {
        Some(topics) => topics.survey(&names, deadline)?,
        None => TopicSurvey::default(),
    };
    let absence = format!("{} of {} missing: {}", missing.len(), counted(names.len(), "topic"), quoted(&missing));
    let finding = match creates_topics {
        _ if missing.is_empty() => format!("{} in place", counted(names.len(), "topic")),
        Some(_) => format!("{absence}. Each is created at its first message"),
        None => format!("{absence}. The broker does not tell whether it creates topics; if not, create them"),
    };
    let is_refused = creates_topics == Some(false) && missing.len() > 1;
    pass_unless(
        is_refused.then_some(absence).into_iter().chain((!faults.is_empty()).then(|| listed(faults, "\n"))),
        finding,
    )
}

/// The topics that changes to today's tables go to.
fn topic_names(context: &Context, addressing: &Addressing) -> CheckResult<BTreeSet<String>> {
    let config = context.config();
    let mut kinds = vec!["insert", "update", "delete"];
    kinds.extend(config.output.truncate.then_some("truncate"));
    if config.bootstrap.on_start {
        kinds.extend(["bootstrap-start", "bootstrap-insert", "bootstrap-complete"]);
    }
    let mut names = BTreeSet::new();
    let mut add = |template: &TopicTemplate, kinds: &[&'static str]| -> CheckResult<()> {
        // Dead letters have no kind, and no format moves them.
        let is_moved = config.output.chooses_topics() && kinds != [""];
        if let Some(name) = template.literal().filter(|_| !is_moved) {
            names.insert(name.to_owned());
            return Ok(());
        }
        for table in config.copied_tables(tables::catalog(context)?) {
            let route = config.output.routing.route(&table.name);
            names.extend(kinds.iter().map(|kind| match is_moved {
                true => config.output.topic_of(addressing, &route.name, kind),
                false => template.render(&route.name, kind),
            }));
        }
        Ok(())
    };
    add(&addressing.topic, &kinds)?;
    if config.output.ddl {
        add(&addressing.ddl_topic, &["ddl"])?;
    }
    addressing.dead_letter_topic.iter().try_for_each(|template| add(template, &[""]))?;
    names.extend(config.output.transaction_topic.clone());
    names.extend(config.output.other_topics());
    Ok(names)
}
