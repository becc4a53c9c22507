// usage: node hot.js MILLISECONDS. Two functions that are compiled at run time.
function first(value) {
    for (let i = 0; i < 30000; i++) value = (value * 31 + i) | 0;
    return value;
}

function second(value) {
    for (let i = 0; i < 10000; i++) value = (value * 33 + i) | 0;
    return value;
}

for (let value = 0, end = Date.now() + Number(process.argv[2]); Date.now() < end;)
    globalThis.sink = value = second(first(value));
