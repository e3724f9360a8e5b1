def brief(output, item):
    return len(output) < 40
