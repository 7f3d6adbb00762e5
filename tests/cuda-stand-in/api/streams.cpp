// Streams and events.
#include <chrono>

#include "driver.h"

namespace {

// Bounds the memory that waits to be freed.
constexpr size_t max_pending_work = 64;

using Clock = std::chrono::steady_clock;

// One call of cuEventRecord.
struct Recording {
    std::shared_ptr<Stream> stream;
    uint64_t position;
    Clock::time_point time;

    int wait() const { return stream->run_until(position); }
    bool is_complete() const { return time != Clock::time_point(); }
};

struct Event {
    Context* context;
    bool timed;
    std::shared_ptr<Recording> latest;

    int wait() const { return latest ? latest->wait() : CUDA_SUCCESS; }
    int poll() const { return latest ? latest->stream->poll(latest->position) : CUDA_SUCCESS; }
};

Handles<Stream> streams;
Handles<Event> events;

int create_stream(void** handle, unsigned flags) {
    if (!handle || flags > 1) return CUDA_ERROR_INVALID_VALUE;
    auto kind = flags ? Stream::Kind::non_blocking : Stream::Kind::blocking;
    return write_result(handle, streams.add(std::make_shared<Stream>(*current_context(), kind)));
}

}  // namespace

void Stream::enqueue(Work work) {
    pending.push_back(std::move(work));
    if (!checked_mode || kind == Kind::legacy_default) finish();
    else if (pending.size() > max_pending_work) run_until(started + 1);
}

int Stream::run_until(uint64_t count) {
    if (kind == Kind::legacy_default)
        for (auto& [handle, other] : streams.objects)
            if (&other->context == &context && other->kind == Kind::blocking) other->finish();
    while (started < count) {
        Work work = std::move(pending.front());
        pending.pop_front();
        started++;
        if (!context.sticky_error) context.sticky_error = work();
    }
    return context.sticky_error;
}

int Stream::poll(uint64_t count) {
    if (started >= count) return context.sticky_error;
    TRY(run_until(started + 1));
    return CUDA_ERROR_NOT_READY;
}

std::shared_ptr<Stream> find_stream(void* handle) {
    constexpr Address last_default_handle = 2;  // null, CU_STREAM_LEGACY and CU_STREAM_PER_THREAD
    if (Address(handle) > last_default_handle) return streams.find(handle);
    // Its work runs at once, so it has no state to keep.
    return std::make_shared<Stream>(*current_context(), Stream::Kind::legacy_default);
}

void finish_streams(const Context& context) {
    for (auto& [handle, stream] : streams.objects)
        if (&stream->context == &context) stream->finish();
}

EXPORT int cuStreamCreate(void** handle, unsigned flags) {
    ENTER_CONTEXT;
    return create_stream(handle, flags);
}

EXPORT int cuStreamCreateWithPriority(void** handle, unsigned flags, int /* priority */) {
    ENTER_CONTEXT;
    return create_stream(handle, flags);
}

EXPORT int cuStreamDestroy_v2(void* handle) {
    ENTER_STREAM(handle);
    stream->finish();
    return streams.remove(handle) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

EXPORT int cuStreamSynchronize(void* handle) {
    ENTER_STREAM(handle);
    return stream->finish();
}

EXPORT int cuStreamQuery(void* handle) {
    ENTER_STREAM(handle);
    return stream->poll(stream->enqueued());
}

EXPORT int cuStreamWaitEvent(void* handle, void* event_handle, unsigned flags) {
    ENTER_STREAM(handle);
    auto event = events.find(event_handle);
    if (!event) return CUDA_ERROR_INVALID_HANDLE;
    if (flags) return CUDA_ERROR_INVALID_VALUE;
    if (event->latest) stream->enqueue([recording = event->latest] { return recording->wait(); });
    return CUDA_SUCCESS;
}

EXPORT int cuEventCreate(void** handle, unsigned flags) {
    ENTER_CONTEXT;
    constexpr unsigned disable_timing = 2, all_flags = 7;
    if (!handle || flags > all_flags) return CUDA_ERROR_INVALID_VALUE;
    return write_result(handle,
                        events.add(std::make_shared<Event>(current_context(), !(flags & disable_timing), nullptr)));
}

EXPORT int cuEventDestroy_v2(void* handle) {
    ENTER_CONTEXT;
    return events.remove(handle) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

EXPORT int cuEventRecord(void* handle, void* stream_handle) {
    ENTER_STREAM(stream_handle);
    auto event = events.find(handle);
    if (!event || event->context != &stream->context) return CUDA_ERROR_INVALID_HANDLE;
    event->latest = std::make_shared<Recording>(stream, stream->enqueued() + 1, Clock::time_point());
    stream->enqueue([recording = event->latest] { return write_result(&recording->time, Clock::now()); });
    return CUDA_SUCCESS;
}

EXPORT int cuEventSynchronize(void* handle) {
    ENTER_CONTEXT;
    auto event = events.find(handle);
    return event ? event->wait() : CUDA_ERROR_INVALID_HANDLE;
}

EXPORT int cuEventQuery(void* handle) {
    ENTER_CONTEXT;
    auto event = events.find(handle);
    return event ? event->poll() : CUDA_ERROR_INVALID_HANDLE;
}

EXPORT int cuEventElapsedTime_v2(float* milliseconds, void* start_handle, void* end_handle) {
    ENTER_CONTEXT;
    auto start = events.find(start_handle), end = events.find(end_handle);
    for (const auto& event : {start, end}) {
        if (!event || !event->timed || !event->latest) return CUDA_ERROR_INVALID_HANDLE;
        if (!event->latest->is_complete()) return CUDA_ERROR_NOT_READY;
    }
    std::chrono::duration<float, std::milli> elapsed = end->latest->time - start->latest->time;
    return write_result(milliseconds, elapsed.count());
}
