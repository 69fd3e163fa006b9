/* Check the model on this chip, and classify one 8 x 8 image. Read `report` with a debugger. */
#include "digits.h"

/* Each pixel is from 0 to 16, as in the training data. A real program reads a sensor here. */
static const digits_input_t image[DIGITS_N_FEATURES] = {
    0, 0,  4, 14, 13,  3, 0, 0,
    0, 1, 14, 12, 13, 12, 0, 0,
    0, 4, 16,  2,  1, 14, 5, 0,
    0, 6, 13,  0,  0, 10, 8, 0,
    0, 6, 12,  0,  0,  9, 8, 0,
    0, 4, 14,  1,  1, 13, 6, 0,
    0, 1, 14, 10, 12, 14, 1, 0,
    0, 0,  5, 14, 14,  4, 0, 0,
};

volatile struct {
    int32_t self_test_passed;
    int32_t digit; /* a digits_class_t */
    int32_t percent_sure;
} report;

int main(void)
{
    uint16_t confidence;
    report.self_test_passed = digits_self_test() == 0;
    report.digit = digits_predict_confidence(image, &confidence);
    report.percent_sure = (int32_t)(100u * confidence / DIGITS_PROBABILITY_ONE);
    return 0;
}
