/* ---- One sample at a time, with a label once every hop ----
 * The samples move down once for each window. A ring would instead wrap every read of every
 * feature. The copies are volatile, or they would link memmove. */

void hb_init(hb_state_t *state)
{
    state->count = 0;
}

int hb_collect(hb_state_t *state, const int16_t *sample)
{
    volatile int16_t *to = state->samples;
    if (state->count == HB_WINDOW_LENGTH) {
#if HB_HOP < HB_WINDOW_LENGTH
        const int16_t *from = state->samples + (size_t)HB_HOP * HB_N_AXES;
        while (from != state->samples + (size_t)HB_WINDOW_LENGTH * HB_N_AXES) {
            *to++ = *from++;
        }
#endif
        state->count = HB_WINDOW_LENGTH - HB_HOP; /* below 0, the samples between two windows */
    }
    if (state->count >= 0) {
        const int16_t *const end = sample + HB_N_AXES;
        to = state->samples + (size_t)state->count * HB_N_AXES;
        while (sample != end) {
            *to++ = *sample++;
        }
    }
    return ++state->count == HB_WINDOW_LENGTH;
}

#if HB_IS_MULTILABEL
int hb_push(hb_state_t *state, const int16_t *sample, uint8_t *labels)
{
    if (!hb_collect(state, sample)) {
        return 0;
    }
    hb_predict_labels_window(state->samples, labels);
    return 1;
}
#else
int hb_push(hb_state_t *state, const int16_t *sample)
{
    return hb_collect(state, sample) ? HB_CLASSIFY(state->samples) : HB_NO_CLASS;
}
#endif
