/* ---- One sample at a time, with a label when the recording ends ---- */

void hb_begin(hb_state_t *state, int16_t *buffer, uint16_t capacity)
{
    state->samples = buffer;
    state->capacity = capacity < HB_MAX_LENGTH ? capacity : (uint16_t)HB_MAX_LENGTH;
    state->count = 0u;
}

int hb_push(hb_state_t *state, const int16_t *sample)
{
    /* Volatile, or the copy would link memcpy. */
    volatile int16_t *to = state->samples + (size_t)state->count * HB_N_AXES;
    const int16_t *const end = sample + HB_N_AXES;
    if (state->count == state->capacity) {
        return 0;
    }
    while (sample != end) {
        *to++ = *sample++;
    }
    state->count++;
    return 1;
}

#if HB_IS_MULTILABEL
void hb_finish(const hb_state_t *state, uint8_t *labels)
{
    hb_predict_labels_window(state->samples, state->count, labels);
}
#else
int hb_finish(const hb_state_t *state)
{
    return HB_CLASSIFY(state->samples, state->count);
}
#endif
