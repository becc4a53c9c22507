/* Work that an optimiser spreads over inlined calls. It is C, and C++ too. */
#include <stdlib.h>

static volatile unsigned long sink;

static inline unsigned long mix(unsigned long value)
{
    value ^= value >> 13;
    sink = value;
    return value * 0x9e3779b97f4a7c15UL;
}

static inline unsigned long mix_twice(unsigned long value)
{
    unsigned long first = mix(value + sink);

    return first % 3 ? mix(first) : first / (sink | 1);
}

__attribute__((noinline)) unsigned long churn(unsigned long turns);
unsigned long churn(unsigned long turns)
{
    unsigned long value = turns;

    for (unsigned long i = 0; i < turns; i++)
        value += mix_twice(value);
    return value;
}

int main(int count, char **arguments)
{
    return churn(strtoul(arguments[count - 1], NULL, 10)) == 1;
}
