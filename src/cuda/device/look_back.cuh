// How a chunk of the fast tier learns the total of all before it.
#pragma once

#include "cuda/device/relay.cuh"
#include "cuda/device/strip.cuh"

namespace tsum {

// Adding 0 makes 0 of -0, which could not be posted.
TSUM_DEVICE void post_sum(uint64_t *slots, const Interval<1> &sum) {
    auto word = [](double part) { return uint64_t(__double_as_longlong(part + 0.0)); };
    post<TSUM_POSTED_WORDS>(slots, {word(sum.lead[0]), word(sum.low), word(sum.high)});
}

TSUM_DEVICE void merge_posted(Interval<1> &sum, const uint64_t *slots) {
    uint64_t words[TSUM_POSTED_WORDS];
    collect(slots, words);
    auto part = [&](int i) { return __longlong_as_double(words[i]); };
    sum.merge({{part(0)}, part(1), part(2)});
}

TSUM_DEVICE void post_sum(uint64_t *slots, Wrapped sum) {
    post<2>(slots, {sum.value >> 32, uint32_t(sum.value)});
}

TSUM_DEVICE void merge_posted(Wrapped &sum, const uint64_t *slots) {
    uint64_t halves[2];
    collect(slots, halves);
    sum.value += halves[0] << 32 | halves[1];
}

// The whole block calls one of its methods, once.
template <class Sum> struct LookBack {
    const tsum_scan_params &params;
    const Line &line;
    Team team;
    int chunk;

    TSUM_DEVICE Sum sum_before(Sum own) const {
        post_total(OWN, own);
        Sum earlier;
        int farthest = line.terms ? min(chunk, TSUM_LOOK_BACK) : 0;
        // The nearest chunks began with this one, and polling for them at once only slows them.
        if (chunk >= TSUM_LOOK_BACK) __nanosleep(2000);
        for (int back = 1 + team.member(); back <= farthest; back += team.size())
            merge_posted(earlier, slots(back == TSUM_LOOK_BACK ? THROUGH : OWN, chunk - back));
        earlier = team.scan(earlier).total;
        own.merge(earlier);
        post_total(THROUGH, own);
        return earlier;
    }

    // For a line that is marked, so that no total of it matters.
    TSUM_DEVICE void pass() const {
        post_total(OWN, {});
        post_total(THROUGH, {});
    }

  private:
    // A chunk posts its own total, and then that of the line through it.
    enum Total { OWN, THROUGH };

    TSUM_DEVICE uint64_t *slots(Total which, int of_chunk) const {
        int64_t row = 2 * line.index + which;
        return params.relay.slots + (row * params.layout.chunks + of_chunk) * TSUM_POSTED_WORDS;
    }

    TSUM_DEVICE void post_total(Total which, const Sum &sum) const {
        if (line.terms && team.member() == 0) post_sum(slots(which, chunk), sum);
    }
};

} // namespace tsum
