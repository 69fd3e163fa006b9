/* ---- The features of a window of int16 samples ----
 * They take 32-bit integers and no division. The layout gives:
 *   HB_N_AXES        the values in one sample, from 1 to 255
 *   HB_WINDOW_KINDS  bit k is set if the trees use kind k; the others are compiled out
 *   HB_WINDOW_NORM   1 if the trees use a feature of the norm, and 0 to compile it out
 */

enum {
    HB_KIND_MEAN,
    HB_KIND_VARIANCE,
    HB_KIND_MIN,
    HB_KIND_MAX,
    HB_KIND_RANGE,
    HB_KIND_ENERGY,
    HB_KIND_CROSSINGS,
    HB_KIND_BAND,                       /* five: runs of 1, 2, 4, 8 and 16 samples */
    HB_KIND_QUARTER = HB_KIND_BAND + 5, /* four */
    HB_N_KINDS = HB_KIND_QUARTER + 4
};

/* Whether `kind` is among `count` kinds from `first` on: a constant 0 if the trees use none. */
#define HB_KIND_IN(kind, first, count)                                      \
    ((((uint32_t)(HB_WINDOW_KINDS) >> (first)) & ((1u << (count)) - 1u)) && \
     (uint8_t)((kind) - (first)) < (count))
#define HB_KIND_IS(kind, which) HB_KIND_IN(kind, which, 1)
#define HB_KIND_IS_SQUARE(kind) \
    (HB_KIND_IS(kind, HB_KIND_VARIANCE) || HB_KIND_IS(kind, HB_KIND_ENERGY))

/* The norm needs a uint16, so all channels are read as levels: the value plus a zero. */
#define HB_IS_AXIS(channel) (!HB_WINDOW_NORM || (channel) < HB_N_AXES)
#define HB_AXIS_ZERO 0x8000u

/* Before the window, a channel stays at its first level. The norm saturates. */
static uint16_t hb_level(const int16_t *samples, int16_t at, uint8_t channel)
{
    const int16_t *sample = at < 0 ? samples : samples + (size_t)at * HB_N_AXES;
    uint16_t norm = 0;
    uint8_t axis;
    if (HB_IS_AXIS(channel)) {
        return (uint16_t)((uint16_t)sample[channel] ^ HB_AXIS_ZERO);
    }
    for (axis = 0; axis < HB_N_AXES; axis++) {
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
static uint32_t hb_divide(uint32_t low, uint16_t high, uint16_t divisor)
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
static uint32_t hb_average(const int16_t *samples, uint16_t length, uint8_t channel, uint8_t kind,
                           uint16_t centre)
{
    uint32_t low = 0;
    uint16_t high = 0;
    int32_t step = 0;
    int16_t at;
    for (at = 0; at < (int16_t)length; at++) {
        const uint16_t level = hb_level(samples, at, channel);
        uint32_t term;
        if (HB_KIND_IN(kind, HB_KIND_BAND, 5)) {
            /* `step` is the sum of the last `run` levels, less the sum of those before them. */
            const uint8_t octave = (uint8_t)(kind - HB_KIND_BAND);
            const uint8_t run = (uint8_t)(1u << octave);
            step += level;
            step -= 2 * (int32_t)hb_level(samples, (int16_t)(at - run), channel);
            step += hb_level(samples, (int16_t)(at - 2 * run), channel);
            term = (uint32_t)(step < 0 ? -step : step) << (uint8_t)(4 - octave);
        } else if (HB_KIND_IS(kind, HB_KIND_CROSSINGS)) {
            const uint16_t before = hb_level(samples, (int16_t)(at - 1), channel);
            term = (before > centre) != (level > centre) ? length : 0u; /* averages to a count */
        } else if (HB_KIND_IS_SQUARE(kind)) {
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
    return hb_divide(low, high, length);
}

/* Kind `feature % 16` of channel `feature / 16`, where the norm follows the axes.
 * `samples` is [length][HB_N_AXES], and `length` is from 1 to 32,767. */
static int32_t hb_window_feature(const int16_t *samples, uint16_t length, uint16_t feature)
{
    const uint8_t kind = (uint8_t)(feature % HB_N_KINDS);
    const uint8_t channel = (uint8_t)(feature / HB_N_KINDS);
    const uint16_t zero = HB_IS_AXIS(channel) ? HB_AXIS_ZERO : 0u;
    uint32_t mean;

    if (HB_KIND_IN(kind, HB_KIND_MIN, 3)) {
        uint16_t lowest = UINT16_MAX, highest = 0;
        while (length--) {
            const uint16_t level = hb_level(samples, (int16_t)length, channel);
            lowest = level < lowest ? level : lowest;
            highest = level > highest ? level : highest;
        }
        return (int32_t)(kind == HB_KIND_MIN ? lowest : highest) -
               (int32_t)(kind == HB_KIND_RANGE ? lowest : zero);
    }
    mean = hb_average(samples, length, channel, HB_KIND_MEAN, 0);
    if (HB_KIND_IS_SQUARE(kind)) {
        const uint16_t centre = (uint16_t)(kind == HB_KIND_ENERGY ? zero : (mean + 8u) >> 4);
        const uint32_t square = hb_average(samples, length, channel, kind, centre);
        const uint32_t flattened = (UINT32_C(1) << 23) + (square >> 9); /* always below 2^24 */
        return (int32_t)(square < flattened ? square : flattened);
    }
    if (HB_KIND_IS(kind, HB_KIND_CROSSINGS) || HB_KIND_IN(kind, HB_KIND_BAND, 5)) {
        return (int32_t)hb_average(samples, length, channel, kind, (uint16_t)(mean >> 4));
    }
    if (HB_KIND_IN(kind, HB_KIND_QUARTER, 4)) {
        const uint32_t start = (uint32_t)length * (uint8_t)(kind - HB_KIND_QUARTER);
        const uint16_t first = (uint16_t)(start >> 2), end = (uint16_t)((start + length + 3u) >> 2);
        const int16_t *part = samples + (size_t)first * HB_N_AXES;
        return (int32_t)hb_average(part, (uint16_t)(end - first), channel, HB_KIND_MEAN, 0) -
               (int32_t)mean;
    }
    return (int32_t)mean - (int32_t)zero * 16;
}
