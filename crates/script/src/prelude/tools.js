// `logger` is SLF4J's: each `{}` in the first argument takes the next one.
const logger = {};
for (const level of ["trace", "debug", "info", "warn", "error"]) {
    const isEnabled = () => natives.log(level, undefined);
    logger[`is${capitalized(level)}Enabled`] = isEnabled;
    logger[level] = (format, ...rest) => {
        if (!isEnabled()) return;
        const text = String(format).replace(/\{\}/g, (gap) => (rest.length ? String(rest.shift()) : gap));
        natives.log(level, [text, ...rest.map(String)].join(" "));
    };
}
// Standard output may be the sink.
const print = (...values) => logger.info("{}", ...values);
extend(globalThis, { logger, print, console: { ...logger, log: print } });

Error.prepareStackTrace = natives.noteFrames;
// Were it a script's, JavaScript could run wherever the engine makes an error.
Object.defineProperty(Error, "prepareStackTrace", { set() {}, configurable: false });

function capitalized(name) {
    return name[0].toUpperCase() + name.slice(1);
}

// Under Nashorn, the getters and setters behind a row's properties can be called too.
const rowMethods = extend({}, natives.row);
const assignable = ["query", "kafka_topic", "partition_string"];
const properties = `database table type timestamp position xid server_id thread_id data old_data extra_attributes
    sql change heartbeat`.split(/\s+/).concat(assignable);
for (const name of properties) extend(rowMethods, { [`get${capitalized(name)}`]() { return this[name]; } });
for (const name of assignable) extend(rowMethods, { [`set${capitalized(name)}`](value) { this[name] = value; } });
extend(rowMethods, { toJSON() { return Object.fromEntries(properties.map((name) => [name, this[name]])); } });

let hasIgnoredAssignment = false;

return {
    rowMethods,
    mapMethods: mapPrototype(natives.map),
    state: newMap([]),
    // The text to run for a script's own.
    adapt,
    // Each makes a column's value from its text in a message.
    decimal: (text) => new Decimal(text),
    json: (text) => new Json(text),
    set: (text) => new Labels(text),
    // Parses JSON into maps and lists.
    tree: (text) =>
        parse(text, (_, value) => {
            if (typeof value !== "object" || value === null) return value;
            return Array.isArray(value) ? List.from(value) : newMap(Object.entries(value));
        }),
    // The JSON for an object, a BigInt or a symbol; undefined if it has none.
    spell: (value) => (typeof value === "object" ? Json.textOf(value) ?? Labels.textOf(value) : undefined) ?? stringify(value),
    // A map's `remove` with two arguments.
    removeIfSame,
    // Assigns to one of a row's maps.
    replaceEntries(map, entries) {
        const kept = Object.entries(entries ?? {});
        for (const name of Object.keys(map)) delete map[name];
        for (const [name, value] of kept) map[name] = value;
    },
    // Maxwell passes over these in silence.
    ignoreAssignment(name) {
        if (!hasIgnoredAssignment) logger.warn("assigning to a row's `{}` has no effect", name);
        hasIgnoredAssignment = true;
    },
};
