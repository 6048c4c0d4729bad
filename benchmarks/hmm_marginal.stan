// The model of markov.py, with Stan's own marginalisation of the states.
data {
  int T, N, C, K;
  array[N] matrix[C, T] counts;  // successes of each response, and then failures
}
parameters {
  simplex[K] initial;
  row_stochastic_matrix[K, K] transition;
  matrix<lower=0, upper=1>[K, C %/% 2] p;
}
model {
  matrix[K, C] log_p = append_col(log(p), log1m(p));
  target += 3 * sum(log(diagonal(transition)));
  for (n in 1:N) {
    target += hmm_marginal(log_p * counts[n], transition, initial);
  }
}
