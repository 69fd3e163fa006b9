/* ---- Probabilities in fixed point ---- */

#define HB_EVEN_ODDS (UINT32_C(1) << 20)

/* HB_EVEN_ODDS * exp(-deficit / temperature), as a power of two. */
static uint32_t hb_odds(uint32_t deficit)
{
    uint32_t halvings, fraction, power;
    if (deficit >= HB_HOPELESS_DEFICIT) {
        return 0u;
    }
    halvings = (deficit >> HB_DEFICIT_SHIFT) * HB_HALVINGS_PER_UNIT; /* 27 fractional bits */
    fraction = halvings >> 11 & 0xFFFFu;
    /* 2^-f = 1 - f (0.69152 - f (0.23109 - 0.03957 f)), to within 0.0001 for f in [0, 1]. */
    power = UINT32_C(15145) - (fraction * UINT32_C(2593) >> 16);
    power = UINT32_C(45320) - (fraction * power >> 16);
    power = UINT32_C(65536) - (fraction * power >> 16);
    return ((power << 5 >> (halvings >> 27)) + 1u) >> 1;
}

/* HB_PROBABILITY_ONE * part / whole, by long division: small chips have no divider. */
static uint16_t hb_share(uint32_t part, uint32_t whole)
{
    unsigned share = 0u, bit;
    for (bit = HB_PROBABILITY_ONE; bit != 0u; bit >>= 1) {
        if (part >= whole) {
            part -= whole;
            share |= bit;
        }
        part <<= 1;
    }
    return (uint16_t)share;
}

#if HB_IS_MULTILABEL
void hb_probabilities(const hb_score_t *scores, uint16_t *probabilities)
{
    unsigned index;
    for (index = 0u; index < HB_N_CLASSES; index++) {
        const int32_t score = scores[index];
        const uint32_t odds = hb_odds((uint32_t)(score < 0 ? -score : score));
        probabilities[index] = hb_share(score < 0 ? odds : HB_EVEN_ODDS, HB_EVEN_ODDS + odds);
    }
}
#else
static int hb_highest(const hb_score_t *scores)
{
    int index, winner = 0;
    for (index = 1; index < HB_N_CLASSES; index++) {
        if (scores[index] > scores[winner]) {
            winner = index;
        }
    }
    return winner;
}

static uint32_t hb_total_odds(const hb_score_t *scores, int32_t highest)
{
    uint32_t total = 0u;
    unsigned index;
    for (index = 0u; index < HB_N_CLASSES; index++) {
        total += hb_odds((uint32_t)(highest - scores[index]));
    }
    return total;
}

void hb_probabilities(const hb_score_t *scores, uint16_t *probabilities)
{
    const int32_t highest = scores[hb_highest(scores)];
    const uint32_t total = hb_total_odds(scores, highest);
    unsigned index;
    for (index = 0u; index < HB_N_CLASSES; index++) {
        probabilities[index] = hb_share(hb_odds((uint32_t)(highest - scores[index])), total);
    }
}

int hb_predict_confidence(const hb_input_t *features, uint16_t *confidence)
{
    hb_score_t scores[HB_N_CLASSES];
    int winner;
    hb_scores(features, scores);
    winner = hb_highest(scores);
    *confidence = hb_share(HB_EVEN_ODDS, hb_total_odds(scores, scores[winner]));
    return winner;
}
#endif
