// The launcher of the KernelBot submission. bench/make_submission.py puts the library's kernel and
// its choice of geometry before this.

// All zeros between launches: the kernel puts it back so.
__device__ uint64_t totals[TRUESUM_ACC_WORDS + TSUM_TALLY_WORDS];

struct Device {
    int index;
    tsum_card card;
    void *totals;
};

// Makes a device current while it lives.
struct Switch {
    int before = -1;
    int wanted;

    explicit Switch(int index) : wanted(index) {
        if (!cudaGetDevice(&before) && before != wanted) cudaSetDevice(wanted);
    }
    ~Switch() {
        if (before >= 0 && before != wanted) cudaSetDevice(before);
    }
};

// NULL unless a CUDA call has failed.
extern "C" const char *last_error() {
    cudaError_t error = cudaGetLastError();
    return error ? cudaGetErrorString(error) : nullptr;
}

// Describes a device, once, for sum_f32. NULL if that fails.
extern "C" Device *open_device(int index) {
    Switch current(index);
    constexpr int SLOW_FP64_RATIO = 8;
    Device device = {index};
    tsum_card &card = device.card;
    int ratio;
    auto ask = [&](int &value, cudaDeviceAttr what) {
        return cudaDeviceGetAttribute(&value, what, index);
    };
    if (ask(card.major, cudaDevAttrComputeCapabilityMajor) ||
        ask(card.minor, cudaDevAttrComputeCapabilityMinor) ||
        ask(card.sm_count, cudaDevAttrMultiProcessorCount) ||
        ask(card.l2_bytes, cudaDevAttrL2CacheSize) || ask(card.sm_khz, cudaDevAttrClockRate) ||
        ask(card.memory_khz, cudaDevAttrMemoryClockRate) ||
        ask(card.bus_bits, cudaDevAttrGlobalMemoryBusWidth) ||
        ask(ratio, cudaDevAttrSingleToDoublePrecisionPerfRatio) ||
        cudaGetSymbolAddress(&device.totals, totals))
        return nullptr;
    card.slow_fp64 = ratio >= SLOW_FP64_RATIO;
    return new Device(device);
}

// Returns NULL, or what went wrong.
extern "C" const char *sum_f32(const Device *device, const char *x, int64_t n, char *out) {
    Switch current(device->index);
    int64_t bytes = n * int64_t(sizeof(float));
    tsum_flat_params params = {};
    params.totals = static_cast<uint64_t *>(device->totals);
    tsum_fast_job &job = params.job;
    job.source.x = x;
    job.source.kind = TSUM_VALUE;
    job.source.type = TRUESUM_F32;
    job.finish = {TSUM_ROUND, TRUESUM_F32, false};
    job.out = out;
    job.terms = n;
    job.outputs = job.kept[0].size = job.kept_rank = 1;
    tsum_flat_shape shape = tsum_choose_flat_shape(&device->card, {}, &job.source, 1, bytes);
    params.mode = shape.mode;
    tsum_flat_f32<<<tsum_count_parts(shape, bytes), shape.threads>>>(params);
    return last_error();
}
