// Under Nashorn, a string also has the methods of Java's.
const { replaceAll } = String.prototype;

// Java's pattern, as far as JavaScript reads it alike. Where it would read it as something else, that is an error.
function regexOf(pattern, flags, wrap = (source) => source) {
    const [, own = "", source] = /^(?:\(\?([ims]+)\))?(.*)$/s.exec(pattern);
    const escapes = source.match(/\\./gs) ?? [], foreign = escapes.find((escape) => /[AEGHQRXZhz]/.test(escape));
    if (foreign) throw new SyntaxError(`JavaScript's regular expressions have no ${foreign}`);
    return new RegExp(wrap(source), flags + own + (escapes.some((escape) => /p/i.test(escape)) ? "u" : ""));
}

// In Java's replacements, `$0` is the match, and a backslash makes any character plain.
function replacementOf(text) {
    const translate = (found, plain) => (plain === undefined ? "$&" : plain === "$" ? "$$" : plain);
    return typeof text === "function" ? text : String(text).replace(/\\(.)|\$0/gs, translate);
}

extend(String.prototype, {
    equals(other) { return this === other; },
    equalsIgnoreCase(other) { return typeof other === "string" && this.toLowerCase() === other.toLowerCase(); },
    compareTo(other) { return this < other ? -1 : this > other ? 1 : 0; },
    contains(part) { return this.includes(part); },
    isEmpty() { return this.length === 0; },
    hashCode() { return this.split("").reduce((hash, unit) => (Math.imul(hash, 31) + unit.charCodeAt(0)) | 0, 0); },
    matches(pattern) { return regexOf(pattern, "y", (source) => `(?:${source})(?![^])`).test(this); },
    replaceFirst(pattern, text) { return this.replace(regexOf(pattern, ""), replacementOf(text)); },
    // JavaScript's own would take the pattern literally, and quietly fail to mask what a script for Maxwell masks.
    replaceAll(pattern, text) {
        if (typeof pattern !== "string") return replaceAll.call(this, pattern, text);
        return this.replace(regexOf(pattern, "g"), replacementOf(text));
    },
});

