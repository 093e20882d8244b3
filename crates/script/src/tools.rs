//! The JavaScript values that native code needs: what the prelude defines, and the script's own functions.

use std::cell::{OnceCell, RefCell};

use rquickjs::context::EvalOptions;
use rquickjs::runtime::UserDataGuard;
use rquickjs::{Array, Ctx, Error, Exception, FromJs, Function, JsLifetime, Object, Result, Value};

use crate::{failure, map, operators, row};

/// The body of a function that takes the native parts, and returns the tools.
const PRELUDE: &str = concat!(
    "(function (natives) { 'use strict';\n",
    include_str!("prelude/common.js"),
    include_str!("prelude/numbers.js"),
    include_str!("prelude/operators.js"),
    include_str!("prelude/builtins.js"),
    include_str!("prelude/strings.js"),
    include_str!("prelude/dates.js"),
    include_str!("prelude/lists.js"),
    include_str!("prelude/maps.js"),
    include_str!("prelude/source.js"),
    include_str!("prelude/tools.js"),
    "})"
);

/// A function that a script may define.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hook {
    Row,
    Ddl,
    Heartbeat,
}

impl Hook {
    pub(crate) const ALL: [Self; 3] = [Self::Row, Self::Ddl, Self::Heartbeat];

    fn name(self) -> &'static str {
        match self {
            Self::Row => "process_row",
            Self::Ddl => "process_ddl",
            Self::Heartbeat => "process_heartbeat",
        }
    }
}

/// `prelude/tools.js` describes the functions.
pub(crate) struct Tools<'js> {
    pub(crate) row_methods: Object<'js>,
    pub(crate) map_methods: Object<'js>,
    pub(crate) state: Value<'js>,
    pub(crate) adapt: Function<'js>,
    pub(crate) decimal: Function<'js>,
    pub(crate) json: Function<'js>,
    pub(crate) set: Function<'js>,
    pub(crate) tree: Function<'js>,
    pub(crate) spell: Function<'js>,
    pub(crate) remove_if_same: Function<'js>,
    pub(crate) replace_entries: Function<'js>,
    pub(crate) ignore_assignment: Function<'js>,
    /// The script's name, by which its frames in a stack are known.
    pub(crate) file: String,
    /// The stack where something was last thrown.
    pub(crate) last_frames: RefCell<Option<Array<'js>>>,
    hooks: OnceCell<Vec<Option<Function<'js>>>>,
}

#[expect(unsafe_code, reason = "rquickjs asks it of every type that holds JavaScript values")]
// SAFETY: `'js` is the lifetime of those values, and the type's only one.
unsafe impl<'js> JsLifetime<'js> for Tools<'js> {
    type Changed<'to> = Tools<'to>;
}

impl<'js> Tools<'js> {
    /// Runs the prelude, and keeps what it gives with the runtime.
    pub(crate) fn install(ctx: &Ctx<'js>, file: &str, log: Function<'js>) -> Result<()> {
        let natives = Object::new(ctx.clone())?;
        natives.set("log", log)?;
        natives.set("noteFrames", Function::new(ctx.clone(), failure::note_frames)?)?;
        natives.set("rewriteOperators", Function::new(ctx.clone(), |source: String| operators::rewrite(&source))?)?;
        natives.set("row", row::methods(ctx)?)?;
        natives.set("map", map::methods(ctx)?)?;
        let made: Object<'js> = evaluate::<Function<'js>>(ctx, "<rowtide>", PRELUDE)?.call((natives,))?;
        let tools = Self {
            row_methods: made.get("rowMethods")?,
            map_methods: made.get("mapMethods")?,
            state: made.get("state")?,
            adapt: made.get("adapt")?,
            decimal: made.get("decimal")?,
            json: made.get("json")?,
            set: made.get("set")?,
            tree: made.get("tree")?,
            spell: made.get("spell")?,
            remove_if_same: made.get("removeIfSame")?,
            replace_entries: made.get("replaceEntries")?,
            ignore_assignment: made.get("ignoreAssignment")?,
            file: file.to_owned(),
            last_frames: RefCell::default(),
            hooks: OnceCell::new(),
        };
        ctx.store_userdata(tools).map(drop).map_err(|_| Error::Unknown)
    }

    pub(crate) fn of<'a>(ctx: &'a Ctx<'js>) -> Result<UserDataGuard<'a, Self>> {
        ctx.userdata().ok_or(Error::Unknown)
    }

    /// To be called once the script's top level has run.
    pub(crate) fn find_hooks(&self, ctx: &Ctx<'js>) -> Result<()> {
        let find = |name: &str| {
            // One that is declared with `const` is no property of the global object.
            let found: Value<'js> = ctx.eval(format!("typeof {name} === 'undefined' ? null : {name}"))?;
            let is_wrong = !found.is_null() && !found.is_function();
            if is_wrong {
                Err(Exception::throw_type(ctx, &format!("{name} must be a function")))
            } else {
                Ok(found.into_function())
            }
        };
        let hooks = Hook::ALL.into_iter().map(Hook::name).map(find).collect::<Result<_>>()?;
        self.hooks.set(hooks).map_err(|_| Error::Unknown)
    }

    pub(crate) fn hook(&self, hook: Hook) -> Option<&Function<'js>> {
        self.hooks.get()?.get(hook as usize)?.as_ref()
    }
}

/// Runs `source` as a classic script, which is strict only if it says so.
pub(crate) fn evaluate<'js, T: FromJs<'js>>(ctx: &Ctx<'js>, file: &str, source: &str) -> Result<T> {
    let mut options = EvalOptions::default();
    options.strict = false;
    options.filename = Some(file.to_owned());
    ctx.eval_with_options(source, options)
}
