def shrink(values):
    return 0.9 * values
