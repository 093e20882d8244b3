// The methods of Java's maps, built on `get`, `put`, `remove`, `containsKey` and `size`. An entry hides any but the
// first four, so no other is called through `this`.
const mapMethods = {
    isEmpty() { return Object.getPrototypeOf(this).size.call(this) === 0; },
    hasOwnProperty(key) { return this.containsKey(key); },
    containsValue(value) { return Object.keys(this).some((key) => same(this.get(key), value)); },
    getOrDefault(key, otherwise) { return this.containsKey(key) ? this.get(key) : otherwise; },
    putIfAbsent(key, value) { return this.get(key) ?? this.put(key, value); },
    putAll(other) { for (const [key, value] of entriesOf(other)) this.put(key, value); },
    replace(key, value, ...instead) {
        if (instead.length) return holds(this, key, value) && (this.put(key, instead[0]), true);
        return this.containsKey(key) ? this.put(key, value) : null;
    },
    replaceAll(make) { for (const [key, value] of entriesOf(this)) this.put(key, make(key, value)); },
    compute(key, make) { return settle(this, key, make(key, this.get(key))); },
    computeIfAbsent(key, make) {
        const known = this.get(key), value = known ?? make(key) ?? null;
        if (known === null && value !== null) this.put(key, value);
        return value;
    },
    computeIfPresent(key, make) { return this.get(key) === null ? null : settle(this, key, make(key, this.get(key))); },
    merge(key, value, join) { return settle(this, key, this.get(key) === null ? value : join(this.get(key), value)); },
    clear() { for (const key of Object.keys(this)) this.remove(key); },
    clone() { return newMap(entriesOf(this)); },
    forEach(visit) { for (const key of Object.keys(this)) visit(key, this.get(key)); },
    keySet() { return new View(this, (key) => key); },
    values() { return new View(this, (key) => this.get(key)); },
    entrySet() { return new View(this, (key) => new Entry(this, key)); },
    toString() { return `{${entriesOf(this).map(([key, value]) => `${key}=${String(value)}`).join(", ")}}`; },
    [Symbol.toPrimitive]() { return mapMethods.toString.call(this); },
    [Symbol.iterator]() { return entriesOf(this).values(); },
};

class Entry {
    #map;
    constructor(map, key) {
        this.#map = map;
        this.key = key;
    }
    get value() { return this.#map.get(this.key); }
    set value(value) { this.#map.put(this.key, value); }
    getKey() { return this.key; }
    getValue() { return this.value; }
    setValue(value) { return this.#map.put(this.key, value); }
    toString() { return `${this.key}=${String(this.value)}`; }
}

function holds(map, key, value) {
    return map.containsKey(key) && same(map.get(key), value);
}

function removeIfSame(map, key, value) {
    return holds(map, key, value) && (map.remove(key), true);
}

// Puts a computed value. Null removes the entry.
function settle(map, key, value) {
    if (value == null) map.remove(key);
    else map.put(key, value);
    return value ?? null;
}

// Of a map or a plain object.
function entriesOf(map) {
    return Object.keys(map).map((key) => [key, typeof map.containsKey === "function" ? map.get(key) : map[key]]);
}

// The prototype of a kind of map.
function mapPrototype(own) {
    return extend(extend(Object.create(null), mapMethods), own);
}

// A map that is not part of a row, such as `state`. Its keys are strings.
function newMap(initial) {
    const entries = new Map(initial);
    const get = (key) => entries.get(String(key)) ?? null;
    const reserved = {
        __proto__: null,
        get,
        put(key, value) {
            const previous = get(key);
            entries.set(String(key), value);
            return previous;
        },
        remove(key, ...expected) {
            if (expected.length) return removeIfSame(this, key, expected[0]);
            const previous = get(key);
            entries.delete(String(key));
            return previous;
        },
        containsKey: (key) => entries.has(String(key)),
    };
    const methods = Object.create(looseMapPrototype, {
        size: { value: () => entries.size },
        length: { get: () => entries.size, configurable: true },
    });
    return new Proxy(Object.create(methods), {
        get: (_, key) => reserved[key] ?? (entries.has(key) ? entries.get(key) : methods[key]),
        set: (_, key, value) => Boolean(entries.set(key, value)),
        has: (_, key) => entries.has(key),
        deleteProperty: (_, key) => entries.delete(key) || true,
        ownKeys: () => Array.from(entries.keys()),
        getOwnPropertyDescriptor: (_, key) =>
            entries.has(key) ? { value: entries.get(key), writable: true, enumerable: true, configurable: true } : undefined,
    });
}
const looseMapPrototype = mapPrototype({});

