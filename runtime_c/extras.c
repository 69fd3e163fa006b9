/* ---- Class names and the self-test ---- */

const char *hb_class_name(int index)
{
    return hb_class_names[index >= 0 && index < HB_N_CLASSES ? index : HB_N_CLASSES];
}
