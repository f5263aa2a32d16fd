<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="toolmend tonight" tests="12" failures="6" errors="0" skipped="1">
  <testsuite name="gate" tests="1" failures="1" errors="0" skipped="0">
    <testcase classname="gate" name="verdict" time="0">
      <failure message="must_pass case courts/pinned (small / feedback) failed; right went from 93.0% to 67.4% for small / feedback; correction success went from 100.0% to 21.4% for small / feedback; fallback went from 0.0% to 25.6% for small / feedback; the limit &#34;fallback of book.minutes for small under feedback at most 10%&#34; is broken, at 25.0% (22/88)">must_pass case courts/pinned (small / feedback) failed; right went from 93.0% to 67.4% for small / feedback; correction success went from 100.0% to 21.4% for small / feedback; fallback went from 0.0% to 25.6% for small / feedback; the limit &#34;fallback of book.minutes for small under feedback at most 10%&#34; is broken, at 25.0% (22/88)&#xA;digest of small: 0123456789ab → fedcba987654&#xA;cases: 1 added, 0 removed, 0 edited&#xA;added, and not paired: courts/fresh</failure>
    </testcase>
  </testsuite>
  <testsuite name="small / feedback" tests="7" failures="3" errors="0" skipped="0">
    <testcase classname="small / feedback" name="right" time="0">
      <failure message="93.0% (80/86) → 67.4% (58/86), p 0.002, detectable -38.2">93.0% (80/86) → 67.4% (58/86), p 0.002, detectable -38.2&#xA;tools: book 80/84 → 58/84&#xA;fields: book.minutes 28/28 → 6/28&#xA;cases: courts/c00, courts/c01, courts/c02, courts/c03, courts/c04 and 7 more</failure>
    </testcase>
    <testcase classname="small / feedback" name="validity" time="0">
      <system-out>67.4% (58/86) → 67.4% (58/86), p 1.000, detectable -23.6</system-out>
    </testcase>
    <testcase classname="small / feedback" name="missed" time="0">
      <system-out>0.0% (0/84) → 0.0% (0/84), p 1.000, detectable +24.1</system-out>
    </testcase>
    <testcase classname="small / feedback" name="correction success" time="0">
      <failure message="100.0% (28/28) → 21.4% (6/28), p &lt;0.001, detectable -76.5">100.0% (28/28) → 21.4% (6/28), p &lt;0.001, detectable -76.5&#xA;tools: book 28/28 → 6/28&#xA;fields: book.minutes 28/28 → 6/28&#xA;cases: courts/c00, courts/c01, courts/c02, courts/c03, courts/c04 and 6 more</failure>
    </testcase>
    <testcase classname="small / feedback" name="fallback" time="0">
      <failure message="0.0% (0/86) → 25.6% (22/86), p &lt;0.001, detectable +36.1">0.0% (0/86) → 25.6% (22/86), p &lt;0.001, detectable +36.1&#xA;tools: book 0/86 → 22/86&#xA;fields: book.minutes 0/86 → 22/86&#xA;cases: courts/c00, courts/c01, courts/c02, courts/c03, courts/c04 and 6 more</failure>
    </testcase>
    <testcase classname="small / feedback" name="dropped" time="0">
      <system-out>0.0% (0/86) → 0.0% (0/86), p 1.000, detectable +23.6</system-out>
    </testcase>
    <testcase classname="small / feedback" name="invented" time="0">
      <system-out>100.0% (2/2) → 100.0% (2/2), p 1.000, detectable none</system-out>
    </testcase>
    <system-out>worse: courts/c00, right 2/2 → 0/2: the loop fell back&#xA;worse: courts/c01, right 2/2 → 0/2: the loop fell back&#xA;worse: courts/c02, right 2/2 → 0/2: the loop fell back&#xA;worse: courts/c03, right 2/2 → 0/2: the loop fell back&#xA;worse: courts/c04, right 2/2 → 0/2: the loop fell back&#xA;worse: courts/c05, right 2/2 → 0/2: the loop fell back&#xA;worse: courts/c06, right 2/2 → 0/2: the loop fell back&#xA;worse: courts/c07, right 2/2 → 0/2: the loop fell back&#xA;worse: courts/c08, right 2/2 → 0/2: the loop fell back&#xA;worse: courts/c09, right 2/2 → 0/2: the loop fell back&#xA;worse: courts/c10, right 2/2 → 0/2: the loop fell back&#xA;worse: courts/pinned, right 2/2 → 0/2: book.minutes is 45, expected 30&#xA;better: courts/c39, right 0/2 → 2/2: before: book.minutes is 45, expected 30</system-out>
  </testsuite>
  <testsuite name="must_pass" tests="2" failures="1" errors="0" skipped="1">
    <testcase classname="must_pass" name="courts/old (small / feedback)" time="0">
      <skipped message="open: right on 0 of 2 finished repeats and 0 of 3 extra tries, and already failed in the baseline: book.minutes is 45, expected 30">open: right on 0 of 2 finished repeats and 0 of 3 extra tries, and already failed in the baseline: book.minutes is 45, expected 30</skipped>
    </testcase>
    <testcase classname="must_pass" name="courts/pinned (small / feedback)" time="0">
      <failure message="broken: right on 0 of 2 finished repeats and 0 of 3 extra tries: book.minutes is 45, expected 30">broken: right on 0 of 2 finished repeats and 0 of 3 extra tries: book.minutes is 45, expected 30</failure>
    </testcase>
  </testsuite>
  <testsuite name="limits" tests="2" failures="1" errors="0" skipped="0">
    <testcase classname="limits" name="fallback of book.minutes for small under feedback at most 10%" time="0">
      <failure message="the limit &#34;fallback of book.minutes for small under feedback at most 10%&#34; is broken, at 25.0% (22/88)">the limit &#34;fallback of book.minutes for small under feedback at most 10%&#34; is broken, at 25.0% (22/88)</failure>
    </testcase>
    <testcase classname="limits" name="right for small under feedback at least 50%" time="0">
      <system-out>the limit &#34;right for small under feedback at least 50%&#34; holds, at 68.2% (60/88)</system-out>
    </testcase>
  </testsuite>
</testsuites>
