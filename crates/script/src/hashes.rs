//! `hash` and `sha256`, which would be slow in JavaScript.

use rowtide_change::MaskKey;
use rquickjs::{Ctx, Exception, Function, Result, Value};

use crate::value::{is_nothing, with_text};

/// Defines both. A script's own function of either name takes its place.
pub(crate) fn install<'js>(ctx: &Ctx<'js>, key: &MaskKey) -> Result<()> {
    let key = key.clone();
    let hash = move |ctx: Ctx<'js>, value: Value<'js>| {
        if !key.is_secret() {
            return Err(Exception::throw_message(&ctx, "hash needs a key: set mask_key_file, or call sha256"));
        }
        of_text(&value, |text| String::from_utf8_lossy(&key.hash(text)).into_owned())
    };
    let unkeyed = |value: Value<'js>| of_text(&value, MaskKey::unkeyed_hash);
    ctx.globals().set("hash", Function::new(ctx.clone(), hash)?)?;
    ctx.globals().set("sha256", Function::new(ctx.clone(), unkeyed)?)
}

/// As under a mask, NULL has no hash.
fn of_text<'js>(value: &Value<'js>, digest: impl FnOnce(&str) -> String) -> Result<Value<'js>> {
    if is_nothing(value) {
        return Ok(Value::new_null(value.ctx().clone()));
    }
    with_text(value, |text| rquickjs::String::from_str(value.ctx().clone(), &digest(text)).map(Value::from))
}
