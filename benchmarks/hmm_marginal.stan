// The models of markov.py, with Stan's own marginalisation of the states.
data {
  int T, N, C, K;
  int B, P;  // the numbers of coefficients and of person effects, which can be zero
  array[N] int lengths;
  array[N] matrix[C, T] counts;  // successes of each response, and then failures
  vector[N] x;
}
transformed data {
  matrix[K, K] moving = 1 - identity_matrix(K);
}
parameters {
  simplex[K] initial;
  row_stochastic_matrix[K, K] transition;
  matrix<lower=0, upper=1>[K, C %/% 2] p;
  vector[B] b;
  vector<lower=0>[P] sd;
  matrix[P, N] z;
}
model {
  matrix[K, C] log_p = append_col(log(p), log1m(p));
  matrix[K, C %/% 2] logits = logit(p);
  matrix[K, K] slopes = rep_matrix(0, K, K);
  for (m in 0:(B - 1)) {
    int i = m %/% (K - 1) + 1, j = m % (K - 1) + 1;
    slopes[i, j + (j >= i)] = b[m + 1];
  }
  target += 3 * sum(log(diagonal(transition)));
  b ~ normal(0, 2.5);
  sd ~ std_normal();
  to_vector(z) ~ std_normal();
  for (n in 1:N) {
    if (P) {
      matrix[K, C %/% 2] own = logits + sd[2] * z[2, n];
      matrix[K, C %/% 2] log_q = log1m_inv_logit(own);
      log_p = append_col(own + log_q, log_q);
    }
    matrix[K, lengths[n]] log_emission = log_p * counts[n, :, 1:lengths[n]];
    if (B || P) {
      matrix[K, K] odds = transition .* exp(B ? x[n] * slopes : sd[1] * z[1, n] * moving);
      matrix[K, K] moves = diag_pre_multiply(inv(odds * ones_vector(K)), odds);
      target += hmm_marginal(log_emission, moves, initial);
    } else {
      target += hmm_marginal(log_emission, transition, initial);
    }
  }
}
