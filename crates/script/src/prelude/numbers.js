// The methods that Java's numbers have in common. They are all exact, but for the conversions.
const numberMethods = {
    doubleValue() { return Number(this); },
    floatValue() { return Math.fround(Number(this)); },
    longValue() {
        const { units, scale } = partsOf(this), whole = units / 10n ** BigInt(scale);
        return Number.isSafeInteger(Number(whole)) ? Number(whole) : whole;
    },
    intValue() { return Number(BigInt.asIntN(32, BigInt(this.longValue()))); },
    signum() { return this.compareTo(0); },
    compareTo(other) { return combine(this, other, (a, b) => (a < b ? -1 : a > b ? 1 : 0)); },
    equals(other) { return isNumeric(other) && (this === other || this.compareTo(other) === 0); },
    add(other) { return combine(this, other, (a, b, scale) => decimalOf(a + b, scale)); },
    subtract(other) { return combine(this, other, (a, b, scale) => decimalOf(a - b, scale)); },
    multiply(other) {
        const a = partsOf(this), b = partsOf(other);
        return decimalOf(a.units * b.units, a.scale + b.scale);
    },
    negate() { return this.multiply(-1); },
    abs() { return this.multiply(this.signum()); },
};

// The value of a DECIMAL column, which keeps its digits.
class Decimal {
    #text;
    constructor(text) { this.#text = text; }
    scale() { return partsOf(this).scale; }
    toFixed(places) { return Number(this).toFixed(places); }
    toPlainString() {
        const { units, scale } = partsOf(this);
        return String(decimalOf(units, scale));
    }
    toString() { return this.#text; }
    toJSON() { return rawJSON(this.#text); }
    valueOf() { return Number(this.#text); }
    [Symbol.toPrimitive](hint) {
        const text = this.#text;
        if (hint === "string") return text;
        // `+` does not say whether it adds or joins, and joining must not lose digits.
        if (hint === "number" || text.length <= 15 || this.equals(Number(text))) return Number(text);
        throw new TypeError("+ and == would round this DECIMAL; use String(x), x.add(y), x.equals(y) or Number(x)");
    }
}

function isNumeric(value) {
    return Number.isFinite(value) || typeof value === "bigint" || value instanceof Decimal;
}

// Any number as a count of units, and how many places behind the point those are.
function partsOf(number) {
    const found = /^(-?\d+)(?:\.(\d+))?(?:e([-+]?\d+))?$/i.exec(String(number));
    if (!found) throw new TypeError(`${String(number)} is not a finite number`);
    const [, whole, fraction = "", exponent = 0] = found;
    const units = BigInt(whole + fraction), scale = fraction.length - exponent;
    return scale < 0 ? { units: units * 10n ** BigInt(-scale), scale: 0 } : { units, scale };
}

// Gives `operate` the units of two numbers at one scale.
function combine(first, second, operate) {
    const a = partsOf(first), b = partsOf(second), scale = Math.max(a.scale, b.scale);
    return operate(a.units * 10n ** BigInt(scale - a.scale), b.units * 10n ** BigInt(scale - b.scale), scale);
}

function decimalOf(units, scale) {
    const digits = String(units < 0n ? -units : units).padStart(scale + 1, "0"), point = digits.length - scale;
    return new Decimal((units < 0n ? "-" : "") + digits.slice(0, point) + (scale ? "." + digits.slice(point) : ""));
}

for (const type of [Number, BigInt, Decimal]) extend(type.prototype, numberMethods);
extend(BigInt.prototype, { toJSON() { return rawJSON(String(this)); } });

