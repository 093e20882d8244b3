//! `data`, `old_data`, `extra_attributes` and `headers`: objects whose properties are the entries of a draft.

use std::cell::{Ref, RefCell, RefMut};
use std::rc::Rc;

use rowtide_change::{Datum, Fields};
use rquickjs::class::{ClassKind, JsCell, JsClass, PropertyDescriptor, PropertyName, Readable, Trace, Tracer};
use rquickjs::function::{Constructor, Opt, This};
use rquickjs::{Atom, Class, Ctx, Exception, Function, IntoJs, JsLifetime, Object, Result, Value};

use crate::shared_draft::SharedDraft;
use crate::tools::Tools;
use crate::value::{Read, with_datum, with_text};

/// The methods that come before an entry of the same name, so that every entry can be reached. `prelude/maps.js` has
/// the same rule.
const RESERVED: [&str; 4] = ["get", "put", "remove", "containsKey"];

#[derive(Clone, Copy)]
pub(crate) enum Part {
    Data,
    Old,
    Extra,
    Headers,
}

pub(crate) struct Map<'js> {
    shared: Rc<SharedDraft>,
    part: Part,
    /// The entries whose values are objects. The script may go on changing those, so they are spelled after its call.
    objects: RefCell<Vec<(Box<str>, Value<'js>)>>,
}

/// The methods that the prelude builds all others on.
pub(crate) fn methods<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    type Own<'js> = This<Class<'js, Map<'js>>>;
    let get =
        |ctx: Ctx<'js>, map: Own<'js>, key: Value<'js>| with_text(&key, |name| map.borrow().get_or_null(&ctx, name));
    let put = |ctx: Ctx<'js>, map: Own<'js>, key: Value<'js>, value: Value<'js>| {
        let map = map.borrow();
        with_text(&key, |name| {
            let previous = map.previous(&ctx, name)?;
            map.put(&ctx, name, value).map(|()| previous)
        })
    };
    let remove = |ctx: Ctx<'js>, map: Own<'js>, key: Value<'js>, expected: Opt<Value<'js>>| {
        if let Some(expected) = expected.0 {
            return Tools::of(&ctx)?.remove_if_same.call((map.0, key, expected));
        }
        let map = map.borrow();
        with_text(&key, |name| map.previous(&ctx, name).inspect(|_| map.remove(name)))
    };
    let contains = |map: Own<'js>, key: Value<'js>| with_text(&key, |name| Ok(map.borrow().fields().contains(name)));
    let methods = Object::new(ctx.clone())?;
    methods.set("get", Function::new(ctx.clone(), get)?)?;
    methods.set("put", Function::new(ctx.clone(), put)?)?;
    methods.set("remove", Function::new(ctx.clone(), remove)?)?;
    methods.set("containsKey", Function::new(ctx.clone(), contains)?)?;
    methods.set("size", Function::new(ctx.clone(), |map: Own<'js>| map.borrow().fields().len())?)?;
    Ok(methods)
}

impl<'js> Map<'js> {
    pub(crate) fn new(shared: &Rc<SharedDraft>, part: Part) -> Self {
        Self { shared: Rc::clone(shared), part, objects: RefCell::default() }
    }

    /// Writes the objects into the draft.
    pub(crate) fn finish(&self, tools: &Tools<'js>) -> Result<()> {
        let objects = self.objects.borrow().clone();
        for (name, object) in objects {
            let json: Value<'js> = tools.spell.call((object,))?;
            with_text(&json, |text| {
                self.fields_mut().put(&name, &if json.is_string() { Datum::Json(text) } else { Datum::Null });
                self.shared.check_memory(json.ctx())
            })?;
        }
        Ok(())
    }

    fn fields(&self) -> Ref<'_, Fields> {
        Ref::map(self.shared.draft.borrow(), |draft| match self.part {
            Part::Data => &draft.data,
            Part::Old => &draft.old,
            Part::Extra => &draft.extra,
            Part::Headers => &draft.headers,
        })
    }

    fn fields_mut(&self) -> RefMut<'_, Fields> {
        RefMut::map(self.shared.draft.borrow_mut(), |draft| match self.part {
            Part::Data => &mut draft.data,
            Part::Old => &mut draft.old,
            Part::Extra => &mut draft.extra,
            Part::Headers => &mut draft.headers,
        })
    }

    fn get(&self, ctx: &Ctx<'js>, name: &str) -> Result<Option<Value<'js>>> {
        if let Some((_, object)) = self.objects.borrow().iter().find(|(known, _)| **known == *name) {
            return Ok(Some(object.clone()));
        }
        let (read, can_change) = match self.fields().get(name) {
            Ok(Some(datum)) => (Read::of(ctx, &datum, &self.shared)?, matches!(datum, Datum::Set(_))),
            Ok(None) => return Ok(None),
            Err(error) => return Err(Exception::throw_message(ctx, &error.0)),
        };
        let value = read.finish()?;
        if can_change {
            self.objects.borrow_mut().push((name.into(), value.clone()));
        }
        Ok(Some(value))
    }

    /// The property `name`, unless it is a method.
    fn property(&self, ctx: &Ctx<'js>, name: &str) -> Result<Option<Value<'js>>> {
        match name {
            _ if RESERVED.contains(&name) => Ok(None),
            "length" if !self.fields().contains(name) => self.fields().len().into_js(ctx).map(Some),
            _ => self.get(ctx, name),
        }
    }

    fn get_or_null(&self, ctx: &Ctx<'js>, name: &str) -> Result<Value<'js>> {
        Ok(self.get(ctx, name)?.unwrap_or_else(|| Value::new_null(ctx.clone())))
    }

    /// What `put` and `remove` return. An unreadable value must not keep them from getting rid of it.
    fn previous(&self, ctx: &Ctx<'js>, name: &str) -> Result<Value<'js>> {
        if self.fields().is_readable(name) { self.get_or_null(ctx, name) } else { Ok(Value::new_null(ctx.clone())) }
    }

    fn put(&self, ctx: &Ctx<'js>, name: &str, value: Value<'js>) -> Result<()> {
        self.forget_object(name);
        let is_object = with_datum(&value, &self.shared, |datum| {
            let mut fields = self.fields_mut();
            // An object only takes its place for now.
            if datum.is_some() || !fields.contains(name) {
                fields.put(name, datum.as_ref().unwrap_or(&Datum::Null));
            }
            datum.is_none()
        })?;
        if is_object {
            self.objects.borrow_mut().push((name.into(), value));
        }
        self.shared.check_memory(ctx)
    }

    fn remove(&self, name: &str) {
        self.forget_object(name);
        self.fields_mut().remove(name);
    }

    fn forget_object(&self, name: &str) {
        self.objects.borrow_mut().retain(|(known, _)| **known != *name);
    }
}

/// Gives `read` a property's name. A symbol has its description.
pub(crate) fn with_name<T>(atom: &Atom<'_>, read: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    with_text(atom.to_js_string()?.as_value(), read)
}

impl<'js> JsClass<'js> for Map<'js> {
    const NAME: &'static str = "Map";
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
        with_name(&atom, |name| this.borrow().property(ctx, name))?
            .map_or_else(|| Tools::of(ctx)?.map_methods.get(atom), Ok)
    }

    fn exotic_set_property(
        this: &JsCell<'js, Self>,
        ctx: &Ctx<'js>,
        atom: Atom<'js>,
        _: Value<'js>,
        value: Value<'js>,
    ) -> Result<bool> {
        with_name(&atom, |name| this.borrow().put(ctx, name, value)).map(|()| true)
    }

    fn exotic_delete_property(this: &JsCell<'js, Self>, _: &Ctx<'js>, atom: Atom<'js>) -> Result<bool> {
        with_name(&atom, |name| {
            this.borrow().remove(name);
            Ok(true)
        })
    }

    fn exotic_has_property(this: &JsCell<'js, Self>, _: &Ctx<'js>, atom: Atom<'js>) -> Result<bool> {
        with_name(&atom, |name| Ok(this.borrow().fields().contains(name)))
    }

    /// Listing the names asks this of each, and must not read every value. So an entry is described as an accessor
    /// without functions. Reading and assigning never go through this description.
    fn exotic_get_own_property(
        this: &JsCell<'js, Self>,
        ctx: &Ctx<'js>,
        atom: Atom<'js>,
    ) -> Result<Option<PropertyDescriptor<'js>>> {
        let unread = || PropertyDescriptor::new_value(Value::new_undefined(ctx.clone()), true, true, true);
        Ok(Self::exotic_has_property(this, ctx, atom)?.then(|| PropertyDescriptor { is_getset: true, ..unread() }))
    }

    fn exotic_get_own_property_names(this: &JsCell<'js, Self>, ctx: &Ctx<'js>) -> Result<Vec<PropertyName<'js>>> {
        let property = |name| Ok(PropertyName { atom: Atom::from_str(ctx.clone(), name)?, is_enumerable: true });
        this.borrow().fields().names().map(property).collect()
    }
}

impl<'js> Trace<'js> for Map<'js> {
    fn trace<'a>(&self, tracer: Tracer<'a, 'js>) {
        self.objects.borrow().iter().for_each(|(_, object)| object.trace(tracer));
    }
}

#[expect(unsafe_code, reason = "rquickjs asks it of every type that holds JavaScript values")]
// SAFETY: `'js` is the lifetime of those values, and the type's only one.
unsafe impl<'js> JsLifetime<'js> for Map<'js> {
    type Changed<'to> = Map<'to>;
}
