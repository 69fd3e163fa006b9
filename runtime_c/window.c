/* The features of a window of int16 samples, in 32-bit integers and without a division.
 *
 * Needs <stddef.h>, <stdint.h> and:
 *   MODEL_N_AXES        the values in one sample, from 1 to 255
 *   MODEL_WINDOW_KINDS  bit k is set if the trees use kind k; the others are compiled out
 *   MODEL_WINDOW_NORM   1 if the trees use a feature of the norm, and 0 to compile it out
 */

enum {
    MODEL_KIND_MEAN,
    MODEL_KIND_VARIANCE,
    MODEL_KIND_MIN,
    MODEL_KIND_MAX,
    MODEL_KIND_RANGE,
    MODEL_KIND_ENERGY,
    MODEL_KIND_CROSSINGS,
    MODEL_KIND_BAND,                          /* five: runs of 1, 2, 4, 8 and 16 samples */
    MODEL_KIND_QUARTER = MODEL_KIND_BAND + 5, /* four */
    MODEL_N_KINDS = MODEL_KIND_QUARTER + 4
};

/* Whether `kind` is among `count` kinds from `first` on: a constant 0 if the trees use none. */
#define MODEL_KIND_IN(kind, first, count)                                     \
    ((((uint32_t)(MODEL_WINDOW_KINDS) >> (first)) & ((1u << (count)) - 1u)) && \
     (uint8_t)((kind) - (first)) < (count))
#define MODEL_KIND_IS(kind, which) MODEL_KIND_IN(kind, which, 1)
#define MODEL_KIND_IS_SQUARE(kind) \
    (MODEL_KIND_IS(kind, MODEL_KIND_VARIANCE) || MODEL_KIND_IS(kind, MODEL_KIND_ENERGY))

/* The norm needs a uint16, so all channels are read as levels: the value plus a zero. */
#define MODEL_IS_AXIS(channel) (!MODEL_WINDOW_NORM || (channel) < MODEL_N_AXES)
#define MODEL_AXIS_ZERO 0x8000u

/* Before the window, a channel stays at its first level. The norm saturates. */
static uint16_t model_level(const int16_t *samples, int16_t at, uint8_t channel)
{
    const int16_t *sample = at < 0 ? samples : samples + (size_t)at * MODEL_N_AXES;
    uint16_t norm = 0;
    uint8_t axis;
    if (MODEL_IS_AXIS(channel)) {
        return (uint16_t)((uint16_t)sample[channel] ^ MODEL_AXIS_ZERO);
    }
    for (axis = 0; axis < MODEL_N_AXES; axis++) {
        const uint16_t bits = (uint16_t)sample[axis];
        const uint16_t size = (uint16_t)(sample[axis] < 0 ? 0u - bits : bits);
        norm = (uint16_t)(norm + size);
        if (norm < size) {
            return UINT16_MAX;
        }
    }
    return norm;
}

/* (high * 2^32 + low) / divisor, by long division: `low` leaves at the top as the quotient enters
 * below, and `high` holds the remainder. */
static uint32_t model_divide(uint32_t low, uint16_t high, uint16_t divisor)
{
    uint8_t step;
    for (step = 0; step < 32; step++) {
        high = (uint16_t)(high << 1);
        if (low & UINT32_C(0x80000000)) {
            high |= 1u;
        }
        low <<= 1;
        if (high >= divisor) {
            high = (uint16_t)(high - divisor);
            low |= 1u;
        }
    }
    return low;
}

/* One pass that gives a mean, a mean square around `centre`, its crossings or a band.
 * They share a loop and a 48-bit sum, which saves 300 bytes on AVR. Means are in sixteenths. */
static uint32_t model_average(const int16_t *samples, uint16_t length, uint8_t channel,
                              uint8_t kind, uint16_t centre)
{
    uint32_t low = 0;
    uint16_t high = 0;
    int32_t step = 0;
    int16_t at;
    for (at = 0; at < (int16_t)length; at++) {
        const uint16_t level = model_level(samples, at, channel);
        uint32_t term;
        if (MODEL_KIND_IN(kind, MODEL_KIND_BAND, 5)) {
            /* `step` is the sum of the last `run` levels, less the sum of those before them. */
            const uint8_t octave = (uint8_t)(kind - MODEL_KIND_BAND), run = (uint8_t)(1u << octave);
            step += level;
            step -= 2 * (int32_t)model_level(samples, (int16_t)(at - run), channel);
            step += model_level(samples, (int16_t)(at - 2 * run), channel);
            term = (uint32_t)(step < 0 ? -step : step) << (uint8_t)(4 - octave);
        } else if (MODEL_KIND_IS(kind, MODEL_KIND_CROSSINGS)) {
            const uint16_t before = model_level(samples, (int16_t)(at - 1), channel);
            term = (before > centre) != (level > centre) ? length : 0u; /* averages to a count */
        } else if (MODEL_KIND_IS_SQUARE(kind)) {
            const uint16_t distance = (uint16_t)(level < centre ? centre - level : level - centre);
            term = (uint32_t)distance * distance;
        } else {
            term = (uint32_t)level << 4;
        }
        low += term;
        if (low < term) {
            high++;
        }
    }
    return model_divide(low, high, length);
}

/* Kind `feature % 16` of channel `feature / 16`, where the norm follows the axes.
 * `samples` is [length][MODEL_N_AXES], and `length` is from 1 to 32,767. */
static int32_t model_window_feature(const int16_t *samples, uint16_t length, uint16_t feature)
{
    const uint8_t kind = (uint8_t)(feature % MODEL_N_KINDS);
    const uint8_t channel = (uint8_t)(feature / MODEL_N_KINDS);
    const uint16_t zero = MODEL_IS_AXIS(channel) ? MODEL_AXIS_ZERO : 0u;
    uint32_t mean;

    if (MODEL_KIND_IN(kind, MODEL_KIND_MIN, 3)) {
        uint16_t lowest = UINT16_MAX, highest = 0;
        while (length--) {
            const uint16_t level = model_level(samples, (int16_t)length, channel);
            lowest = level < lowest ? level : lowest;
            highest = level > highest ? level : highest;
        }
        return (int32_t)(kind == MODEL_KIND_MIN ? lowest : highest) -
               (int32_t)(kind == MODEL_KIND_RANGE ? lowest : zero);
    }
    mean = model_average(samples, length, channel, MODEL_KIND_MEAN, 0);
    if (MODEL_KIND_IS_SQUARE(kind)) {
        const uint16_t centre = (uint16_t)(kind == MODEL_KIND_ENERGY ? zero : (mean + 8u) >> 4);
        const uint32_t square = model_average(samples, length, channel, kind, centre);
        const uint32_t flattened = (UINT32_C(1) << 23) + (square >> 9); /* always below 2^24 */
        return (int32_t)(square < flattened ? square : flattened);
    }
    if (MODEL_KIND_IS(kind, MODEL_KIND_CROSSINGS) || MODEL_KIND_IN(kind, MODEL_KIND_BAND, 5)) {
        return (int32_t)model_average(samples, length, channel, kind, (uint16_t)(mean >> 4));
    }
    if (MODEL_KIND_IN(kind, MODEL_KIND_QUARTER, 4)) {
        const uint32_t start = (uint32_t)length * (uint8_t)(kind - MODEL_KIND_QUARTER);
        const uint16_t first = (uint16_t)(start >> 2), end = (uint16_t)((start + length + 3u) >> 2);
        const int16_t *part = samples + (size_t)first * MODEL_N_AXES;
        return (int32_t)model_average(part, (uint16_t)(end - first), channel, MODEL_KIND_MEAN, 0) -
               (int32_t)mean;
    }
    return (int32_t)mean - (int32_t)zero * 16;
}
