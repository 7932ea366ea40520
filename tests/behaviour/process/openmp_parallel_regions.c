// An OpenMP team larger than the core count gets barriers, critical sections and threadprivate data
// right.
//
// flags: -fopenmp
#include "harness.h"

// Declared here because omp.h is private to GCC, and the linter cannot find it.
void omp_set_dynamic(int is_dynamic);
void omp_set_num_threads(int thread_count);
int omp_get_num_threads(void);
int omp_get_thread_num(void);

static int own_number;
#pragma omp threadprivate(own_number)

int main(void) {
    int thread_count = 2 * get_oversubscribed_count(), entry_count = 0;
    omp_set_dynamic(0);
    omp_set_num_threads(thread_count);
#pragma omp parallel
    own_number = omp_get_thread_num();
    for (int round = 1; round <= 20; round++) {
        long sum = 0;
#pragma omp parallel
        {
            CHECK_EQ(omp_get_num_threads(), thread_count);
#pragma omp critical
            {
                int before = entry_count;
                usleep(50);
                entry_count = before + 1;
            }
#pragma omp barrier
            CHECK_EQ(entry_count, round * thread_count);
            CHECK_EQ(own_number, omp_get_thread_num());
#pragma omp for schedule(dynamic, 100) reduction(+ : sum)
            for (int k = 1; k <= 10000; k++)
                sum += k;
        }
        CHECK_EQ(sum, 50005000);
    }
}
