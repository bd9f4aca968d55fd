inline int from_cc() { return FROM_CC; }
