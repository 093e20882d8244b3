// Under Nashorn, a string also has the methods of Java's.
const { replaceAll } = String.prototype;

// Java's pattern, as far as JavaScript reads it alike. Where it would read it as something else, that is an error.
function regexOf(pattern, flags, wrap = (source) => source) {
    const [, own = "", source] = /^(?:\(\?([ims]+)\))?(.*)$/s.exec(pattern);
    const escapes = source.match(/\\(?:x\{|.)/gs) ?? [];
    const foreign = escapes.find((escape) => /[AEGHQRVXZaehz]|x\{/.test(escape))
        ?? (/\[[^\]]*(?:\[|&&)/.test(source.replace(/\\./gs, "_")) && "classes within classes");
    if (foreign) throw new SyntaxError(`JavaScript's regular expressions have no ${foreign}`);
    return new RegExp(wrap(source), flags + own + (escapes.some((escape) => /p/i.test(escape)) ? "u" : ""));
}

// In Java's replacements, `$0` is the match, `${name}` a group, and a backslash makes any character plain.
function replacementOf(text) {
    const translate = (found, plain, name) => (plain === "$" ? "$$" : plain ?? (name ? `$<${name}>` : "$&"));
    return typeof text === "function" ? text : String(text).replace(/\\(.)|\$0|\$\{(\w+)\}/gs, translate);
}

extend(String.prototype, {
    equals(other) { return this === other; },
    equalsIgnoreCase(other) { return typeof other === "string" && this.toLowerCase() === other.toLowerCase(); },
    compareTo(other) {
        let at = 0;
        while (at < this.length && this[at] === other[at]) at++;
        return this.charCodeAt(at) - other.charCodeAt(at) || this.length - other.length;
    },
    compareToIgnoreCase(other) { return this.toLowerCase().compareTo(other.toLowerCase()); },
    contains(part) { return this.includes(part); },
    isEmpty() { return this.length === 0; },
    isBlank() { return this.trim() === ""; },
    strip() { return this.trim(); },
    toCharArray() { return this.split(""); },
    hashCode() { return this.split("").reduce((hash, unit) => (Math.imul(hash, 31) + unit.charCodeAt(0)) | 0, 0); },
    matches(pattern) { return regexOf(pattern, "y", (source) => `(?:${source})(?![^])`).test(this); },
    replaceFirst(pattern, text) { return this.replace(regexOf(pattern, ""), replacementOf(text)); },
    // JavaScript's own would take the pattern literally, and quietly fail to mask what a script for Maxwell masks.
    replaceAll(pattern, text) {
        if (typeof pattern !== "string") return replaceAll.call(this, pattern, text);
        return this.replace(regexOf(pattern, "g"), replacementOf(text));
    },
});

