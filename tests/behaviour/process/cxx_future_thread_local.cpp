// std::thread workers wait on a std::future; each one's thread_local destructor runs on that
// thread, may block, and has finished by the time join returns.
#include "harness.h"
#include <future>
#include <thread>
#include <vector>

static int destroyed[MANY_THREADS];

struct Local {
    int index = -1;
    std::thread::id owner = std::this_thread::get_id();
    ~Local() {
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
        CHECK(owner == std::this_thread::get_id());
        ADD(destroyed[index], 1);
    }
};
static thread_local Local local;

int main() {
    std::promise<int> base_promise;
    std::shared_future<int> base = base_promise.get_future();
    std::vector<std::promise<int>> results(MANY_THREADS);
    std::vector<std::future<int>> futures;
    std::vector<std::thread> threads;
    for (auto &result : results)
        futures.push_back(result.get_future());
    for (int i = 0; i < MANY_THREADS; i++)
        threads.emplace_back([base, i, &results] {
            local.index = i;
            CHECK(base.wait_for(std::chrono::milliseconds(5)) == std::future_status::timeout);
            announce_blocking();
            int value = base.get();
            results[i].set_value_at_thread_exit(value + local.index);
        });
    wait_until_parked(MANY_THREADS);
    base_promise.set_value(1000);
    for (int i = 0; i < MANY_THREADS; i++) {
        CHECK_EQ(futures[i].get(), 1000 + i);
        threads[i].join();
        CHECK_EQ(LOAD(destroyed[i]), 1);
    }
}
