package grade

// Rule numbers the grading rule, and each run records it. Raise it with any
// release that can grade a transcript differently by the same expectation: the
// gate then grades older runs again. Format 1 had rule 0.
const Rule = 1
