//! The first argument of a script's functions: a row, a DDL change or a heartbeat.

use std::cell::OnceCell;
use std::rc::Rc;

use rowtide_change::{Draft, DraftKind};
use rquickjs::class::{ClassKind, JsCell, JsClass, Readable, Trace, Tracer};
use rquickjs::function::{Constructor, This};
use rquickjs::{Atom, Class, Ctx, Function, IntoJs, JsLifetime, Object, Result, Value};

use crate::map::{Map, Part, with_name};
use crate::shared_draft::SharedDraft;
use crate::tools::Tools;
use crate::value::{Read, integer, is_nothing, with_text};

pub(crate) struct Row<'js> {
    shared: Rc<SharedDraft>,
    /// By their [`Part`], each from its first use on.
    maps: [OnceCell<Class<'js, Map<'js>>>; 4],
}

pub(crate) fn methods<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    let suppress = |row: This<Class<'js, Row<'js>>>| row.borrow().shared.draft.borrow_mut().is_suppressed = true;
    let methods = Object::new(ctx.clone())?;
    methods.set("suppress", Function::new(ctx.clone(), suppress)?)?;
    Ok(methods)
}

impl<'js> Row<'js> {
    pub(crate) fn new(shared: &Rc<SharedDraft>) -> Self {
        Self { shared: Rc::clone(shared), maps: Default::default() }
    }

    /// Brings the draft up to date, after the call.
    pub(crate) fn finish(&self, tools: &Tools<'js>) -> Result<()> {
        if self.shared.draft.borrow().is_suppressed {
            return Ok(());
        }
        self.maps.iter().filter_map(OnceCell::get).try_for_each(|map| map.borrow().finish(tools))
    }

    fn map(&self, ctx: &Ctx<'js>, part: Part) -> Result<Value<'js>> {
        let slot = &self.maps[part as usize];
        if let Some(map) = slot.get() {
            return Ok(map.clone().into_value());
        }
        let map = Class::instance_proto(Map::new(&self.shared, part), Tools::of(ctx)?.map_methods.clone())?;
        Ok(slot.get_or_init(|| map).clone().into_value())
    }

    fn get(&self, ctx: &Ctx<'js>, name: &str) -> Result<Option<Value<'js>>> {
        let part = match name {
            "data" => Part::Data,
            "old_data" => Part::Old,
            "extra_attributes" => Part::Extra,
            "headers" => Part::Headers,
            _ => {
                let read = fact(ctx, &self.shared.draft.borrow(), name)?;
                return read.map(Read::finish).transpose();
            }
        };
        self.map(ctx, part).map(Some)
    }

    fn set(&self, ctx: &Ctx<'js>, name: &str, value: &Value<'js>) -> Result<()> {
        if name == "headers" {
            return Tools::of(ctx)?.replace_entries.call((self.map(ctx, Part::Headers)?, value.clone()));
        }
        let assign: fn(&mut Draft, Option<String>) = match name {
            "query" => |draft, text| draft.query = text.map(Into::into),
            "key" => |draft, text| draft.key = text,
            "kafka_topic" => |draft, text| draft.topic = text,
            "partition_string" => |draft, text| draft.partition = text,
            _ => return Tools::of(ctx)?.ignore_assignment.call((name,)),
        };
        let text = (!is_nothing(value)).then(|| with_text(value, |text| Ok(text.to_owned()))).transpose()?;
        assign(&mut self.shared.draft.borrow_mut(), text);
        self.shared.check_memory(ctx)
    }
}

/// The property `name`, unless it is a map or a method.
fn fact<'js>(ctx: &Ctx<'js>, draft: &Draft, name: &str) -> Result<Option<Read<'js>>> {
    let metadata = &draft.metadata;
    let null = || Ok(Value::new_null(ctx.clone()));
    let text = |text: Option<&str>| text.map_or_else(null, |text| text.into_js(ctx));
    let number = |number: Option<u64>| number.map_or_else(null, |number| integer(ctx, number.into()));
    let value = match (name, &metadata.kind) {
        ("database", _) => text(Some(&*metadata.name.database).filter(|name| !name.is_empty())),
        ("table", _) => text(Some(&*metadata.name.table).filter(|name| !name.is_empty())),
        ("type", DraftKind::Row(kind)) => text(Some(kind)),
        ("type", DraftKind::Ddl { .. }) => text(Some("ddl")),
        ("type", DraftKind::Heartbeat(_)) => text(Some("heartbeat")),
        ("timestamp", _) => number(Some(metadata.timestamp.into())),
        ("position", _) => text(metadata.position().as_deref()),
        ("xid", _) => number(metadata.transaction.and_then(|it| it.xid)),
        ("server_id", _) => number(metadata.transaction.map(|it| it.server_id.into())),
        ("thread_id", _) => number(metadata.transaction.and_then(|it| it.thread_id).map(u64::from)),
        ("query", _) => text(draft.query.as_deref()),
        ("key", _) => text(draft.key.as_deref()),
        ("kafka_topic", _) => text(draft.topic.as_deref()),
        ("partition_string", _) => text(draft.partition.as_deref()),
        ("heartbeat", DraftKind::Heartbeat(heartbeat)) => number(Some(*heartbeat)),
        ("sql", DraftKind::Ddl { sql, .. }) => text(Some(sql)),
        ("change", DraftKind::Ddl { change, .. }) => {
            return Ok(Some(Read::Wrapped(text(Some(change))?, Tools::of(ctx)?.tree.clone())));
        }
        _ => return Ok(None),
    };
    value.map(Read::Plain).map(Some)
}

impl<'js> JsClass<'js> for Row<'js> {
    const NAME: &'static str = "Row";
    const KIND: ClassKind = ClassKind::Exotic;
    type Mutable = Readable;

    fn constructor(_: &Ctx<'js>) -> Result<Option<Constructor<'js>>> {
        Ok(None)
    }

    fn exotic_get_property(
        this: &JsCell<'js, Self>,
        ctx: &Ctx<'js>,
        atom: Atom<'js>,
        _: Value<'js>,
    ) -> Result<Value<'js>> {
        with_name(&atom, |name| this.borrow().get(ctx, name))?.map_or_else(|| Tools::of(ctx)?.row_methods.get(atom), Ok)
    }

    fn exotic_set_property(
        this: &JsCell<'js, Self>,
        ctx: &Ctx<'js>,
        atom: Atom<'js>,
        _: Value<'js>,
        value: Value<'js>,
    ) -> Result<bool> {
        with_name(&atom, |name| this.borrow().set(ctx, name, &value)).map(|()| true)
    }

    fn exotic_has_property(this: &JsCell<'js, Self>, ctx: &Ctx<'js>, atom: Atom<'js>) -> Result<bool> {
        with_name(&atom, |name| Ok(this.borrow().get(ctx, name)?.is_some()))
    }
}

impl<'js> Trace<'js> for Row<'js> {
    fn trace<'a>(&self, tracer: Tracer<'a, 'js>) {
        self.maps.iter().filter_map(OnceCell::get).for_each(|map| map.trace(tracer));
    }
}

#[expect(unsafe_code, reason = "rquickjs asks it of every type that holds JavaScript values")]
// SAFETY: `'js` is the lifetime of those values, and the type's only one.
unsafe impl<'js> JsLifetime<'js> for Row<'js> {
    type Changed<'to> = Row<'to>;
}
