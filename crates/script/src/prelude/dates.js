// Text becomes a date as in Nashorn. MySQL's zero dates are none, where the engine would guess at one, and ISO 8601
// without a zone is in UTC.
const parseDate = Date.parse;

function timeOf(text) {
    if (/^\d{4}[-/](?:00|\d\d[-/]00)/.test(text)) return NaN;
    return parseDate(/^\d{4}-\d\d-\d\dT[\d:.]+$/.test(text) ? `${text}Z` : text);
}

extend(Date, { parse: timeOf });
globalThis.Date = Date.prototype.constructor = new Proxy(Date, {
    construct: (type, parts, target) =>
        Reflect.construct(type, parts.length === 1 && typeof parts[0] === "string" ? [timeOf(parts[0])] : parts, target),
});

