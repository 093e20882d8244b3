//! One run of a script: its top level, and then a call for each message.

use std::mem;
use std::rc::Rc;

use rowtide_change::{Draft, DraftKind, EditError};
use rquickjs::{Class, Context, Ctx, Exception, Runtime, Value};

use crate::row::Row;
use crate::shared_draft::SharedDraft;
use crate::time_limit::TimeLimit;
use crate::tools::{Hook, Tools, evaluate};
use crate::{Script, failure, hashes, logger};

/// Half of what a thread has.
const STACK_BYTES: usize = 1 << 20;
const NO_PROMISES: &str = "a script cannot wait for anything; write it without `async` and promises";

pub(crate) struct Engine {
    script: Script,
    /// Holds the draft of the next call.
    shared: Rc<SharedDraft>,
    time_limit: Rc<TimeLimit>,
    context: Context,
}

impl Engine {
    pub(crate) fn start(script: &Script, is_logged: bool) -> Result<Self, EditError> {
        let broken = |error| EditError(format!("cannot start the JavaScript engine: {error}"));
        let runtime = Runtime::new().map_err(broken)?;
        let time_limit = Rc::new(TimeLimit::new(script.limits.time));
        let context = Context::full(&runtime).map_err(broken)?;
        let install = |ctx: Ctx<'_>| Tools::install(&ctx, &script.name, logger::native(&ctx, &script.name, is_logged)?);
        context.with(install).map_err(broken)?;
        context.with(|ctx| hashes::install(&ctx, &script.mask_key)).map_err(broken)?;
        let adapt = |ctx: Ctx<'_>| Tools::of(&ctx)?.adapt.call::<_, String>((&*script.source,));
        let source = context.with(adapt).map_err(broken)?;
        runtime.set_max_stack_size(STACK_BYTES);
        runtime.set_memory_limit(script.limits.memory);
        let limit = Rc::clone(&time_limit);
        runtime.set_interrupt_handler(Some(Box::new(move || limit.is_time_up())));

        let engine =
            Self { script: script.clone(), shared: SharedDraft::first(script.limits.memory), time_limit, context };
        engine.run(|ctx| {
            evaluate::<Value<'_>>(ctx, &script.name, &source)?;
            Tools::of(ctx)?.find_hooks(ctx)
        })?;
        Ok(engine)
    }

    pub(crate) fn hooks(&self) -> Vec<Hook> {
        let is_defined =
            |hook: &Hook| self.context.with(|ctx| Tools::of(&ctx).is_ok_and(|it| it.hook(*hook).is_some()));
        Hook::ALL.into_iter().filter(is_defined).collect()
    }

    pub(crate) fn edit(&mut self, draft: &mut Draft) -> Result<(), EditError> {
        let hooks: &[Hook] = match draft.metadata.kind {
            DraftKind::Row(_) => &[Hook::Row],
            // As in Maxwell.
            DraftKind::Ddl { .. } => &[Hook::Ddl, Hook::Row],
            DraftKind::Heartbeat(_) => &[Hook::Heartbeat],
        };
        self.shared.swap(draft);
        let outcome = self.run(|ctx| call(ctx, hooks, &self.shared));
        self.shared.swap(draft);
        if Rc::strong_count(&self.shared) == 1 {
            return outcome;
        }
        // The script has kept the row or one of its maps, which must go on showing this message.
        let next = self.shared.next();
        let kept = mem::replace(&mut self.shared, next);
        outcome?;
        self.run(|ctx| kept.keep(ctx, draft))
    }

    /// Does `work` within the limits.
    fn run(&self, work: impl for<'js> FnOnce(&Ctx<'js>) -> rquickjs::Result<()>) -> Result<(), EditError> {
        self.time_limit.begin_call();
        let outcome = self.context.with(|ctx| work(&ctx).map_err(|error| failure::catch(&ctx, error)));
        match outcome {
            Err(caught) => Err(caught.explain(&self.script, self.time_limit.has_run_out())),
            Ok(()) if self.context.runtime().is_job_pending() => {
                Err(EditError(format!("{}: {NO_PROMISES}", self.script.name)))
            }
            Ok(()) => Ok(()),
        }
    }
}

/// Calls the first of `hooks` that the script defines.
fn call(ctx: &Ctx<'_>, hooks: &[Hook], shared: &Rc<SharedDraft>) -> rquickjs::Result<()> {
    let tools = Tools::of(ctx)?;
    let Some(function) = hooks.iter().find_map(|hook| tools.hook(*hook)) else { return Ok(()) };
    let row = Class::instance_proto(Row::new(shared), tools.row_methods.clone())?;
    // What an `async` function throws would be lost, and its row be sent half done.
    if function.call::<_, Value<'_>>((row.clone(), tools.state.clone()))?.is_promise() {
        return Err(Exception::throw_type(ctx, NO_PROMISES));
    }
    row.borrow().finish(&tools)
}
