// The Cholesky factor of one tier of nested levels, and its reverse mode, for a team.
//
// A level's effects u = L v and its ancestors' values a have the approximate log-likelihood
// b'[u; a] - [u; a]' F [u; a] / 2, with what its children left in F and b. Here b is F's last
// column.
//
//   C C' = L' F_uu L + I       K = C^-1 L' [F_ua, b_u]       w = K [-a; 1] + z       v = C'^-1 w
//
// The parent gets the rest of F less K'K. The root has no I, and its L is the identity.
//
// SHAPES(DO) has DO(columns, width) for each shape that has code of its own. ROOM exceeds any
// width.

// One logarithm serves many levels, until their product is this far from 1.
#define LARGEST_PRODUCT 1e100
#define EACH(i, count) UNROLLED for (int i = 0; i < (count); ++i)

// A run of a tier's levels. Element e of level j is at [e * levels + j] in each of its arrays.
typedef struct {
  Index levels, first, step, end, runs, parent_levels, parent_offset, parent_side;
  bool has_children;
  double precision, ridge;
  __global const double *information, *pulls, *parent_front, *ancestors;
  __global double *slots, *effects, *by_effects, *standard, *factors;
  __global double *fronts, *values, *by_values, *partials;
} Run;

typedef double Square[ROOM][ROOM];

// The first q rows of F: what the level's own rows give, and the whole.
SHAPED void load_front(const Run* run, Index j, int q, int f, Square own, Square whole) {
  const Index n = run->levels;
  EACH(i, q)
    EACH(c, f + 1) {
      own[i][c] =
          c < f ? run->precision * run->information[(i * f + c) * n + j] : run->pulls[i * n + j];
      whole[i][c] = own[i][c] + (run->has_children ? run->fronts[(i * (f + 1) + c) * n + j] : 0);
    }
}

// A factor has the lower triangle of C with its diagonal inverted, and then K.
SHAPED void load_factor(const Run* run, Index j, int q, int f, Square factor) {
  EACH(i, q)
    EACH(c, f + 1) {
      if (c <= i || c >= q) factor[i][c] = run->factors[(i * (f + 1) + c) * run->levels + j];
    }
}

SHAPED void solve_transposed(Square factor, int q, double* x) {
  EACH(back, q) {
    const int i = q - 1 - back;
    EACH(k, q)
      if (k > i) x[i] = MAD(-factor[k][i], x[k], x[i]);
    x[i] *= factor[i][i];
  }
}

// Its partials are the lower triangle of what the parent gets.
SHAPED void eliminate(const Run* run, Square root, int q, int f) {
  const Index n = run->levels;
  const int side = f + 1 - q;
  Square sums, own, front, left, factor;
  EACH(a, side)
    EACH(b, a + 1) sums[a][b] = 0;
  for (Index j = run->first; j < run->end; j += run->step) {
    load_front(run, j, q, f, own, front);
    EACH(i, q)
      EACH(c, f + 1) {
        left[i][c] = root[0][i] * front[0][c];
        EACH(k, q)
          if (k > 0) left[i][c] = MAD(root[k][i], front[k][c], left[i][c]);
      }
    EACH(i, q)
      EACH(c, f + 1) {
        if (c > i && c < q) continue;
        double sum = c >= q ? left[i][c] : c == i ? run->ridge : 0;
        EACH(k, q)
          if (c < q) sum = MAD(left[i][k], root[k][c], sum);
        const int before = c < q ? c : i;
        EACH(k, before) sum = MAD(-factor[i][k], (c < q ? factor[c][k] : factor[k][c]), sum);
        factor[i][c] = c == i ? 1 / sqrt(sum) : sum * (c < q ? factor[c][c] : factor[i][i]);
        run->factors[(i * (f + 1) + c) * n + j] = factor[i][c];
      }
    EACH(a, side)
      EACH(b, a + 1) {
        double sum = run->has_children ? run->fronts[((q + a) * (f + 1) + q + b) * n + j] : 0;
        EACH(i, q) sum = MAD(-factor[i][q + a], factor[i][q + b], sum);
        sums[a][b] += sum;
      }
  }
  EACH(a, side)
    EACH(b, a + 1) run->partials[(a * side + b) * run->runs] = sums[a][b];
}

// Gives the effects' log prior with the Jacobian.
SHAPED double substitute(const Run* run, Square root, const double* ancestors, int q, int f) {
  const Index n = run->levels;
  double log_density = 0, product = 1, v[ROOM];
  Square factor;
  for (Index j = run->first; j < run->end; j += run->step) {
    load_factor(run, j, q, f, factor);
    EACH(i, q) v[i] = factor[i][f] + run->slots[i * n + j];
    EACH(i, q) {
      EACH(a, f - q) v[i] = MAD(-factor[i][q + a], ancestors[a], v[i]);
      run->standard[i * n + j] = v[i];
      product *= factor[i][i];
      if (product > LARGEST_PRODUCT || product < 1 / LARGEST_PRODUCT) {
        log_density += log(product);
        product = 1;
      }
    }
    solve_transposed(factor, q, v);
    EACH(i, q) {
      double effect = 0;
      EACH(k, q) effect = MAD(root[i][k], v[k], effect);
      run->effects[i * n + j] = effect;
      if (run->has_children) run->values[i * n + j] = effect;
      log_density -= run->ridge * v[i] * v[i] / 2;
    }
    EACH(a, f - q)
      if (run->has_children) run->values[(q + a) * n + j] = ancestors[a];
  }
  return log_density + log(product);
}

// The slots get the gradient by z. Its partials are the gradient by the ancestors' values.
SHAPED void pull_back_substitution(const Run* run, Square root, int q, int f) {
  const Index n = run->levels;
  double sums[ROOM], v[ROOM], by_effects[ROOM], by_w[ROOM];
  Square factor;
  EACH(a, f - q) sums[a] = 0;
  for (Index j = run->first; j < run->end; j += run->step) {
    load_factor(run, j, q, f, factor);
    EACH(i, q) {
      v[i] = run->standard[i * n + j];
      by_effects[i] = run->by_effects[i * n + j];
    }
    EACH(i, q)
      if (run->has_children)
        run->by_effects[i * n + j] = by_effects[i] += run->by_values[i * n + j];
    solve_transposed(factor, q, v);
    EACH(i, q) {
      double sum = -run->ridge * v[i];
      EACH(k, q) sum = MAD(root[k][i], by_effects[k], sum);
      EACH(k, i) sum = MAD(-factor[i][k], by_w[k], sum);
      run->slots[i * n + j] = by_w[i] = sum * factor[i][i];
    }
    EACH(a, f - q) {
      double sum = run->has_children ? run->by_values[(q + a) * n + j] : 0;
      EACH(i, q) sum = MAD(-factor[i][q + a], by_w[i], sum);
      sums[a] += sum;
    }
  }
  EACH(a, f - q) run->partials[a * run->runs] = sums[a];
}

// Twice the gradient by L' F_uu L (Murray 2016), and then the gradient by L' [F_ua, b_u]. `by_rest`
// is that by what the parent got.
SHAPED void pull_back_factor(Square factor, const double* w, const double* by_w,
                             const double* ancestors, Square by_rest, int q, int f, Square found) {
  const int side = f + 1 - q;
  double column[ROOM];
  EACH(i, q)
    EACH(a, side) {
      double sum = a + 1 < side ? -by_w[i] * ancestors[a] : by_w[i];
      EACH(b, side) sum -= 2 * factor[i][q + b] * by_rest[b][a];
      found[i][q + a] = sum;
    }
  EACH(i, q)
    EACH(k, i + 1) {
      double sum = -w[i] * by_w[k] - (i == k ? 1 : 0);
      EACH(a, side) sum = MAD(-found[i][q + a], factor[k][q + a], sum);
      found[i][k] = found[k][i] = sum;
    }
  EACH(i, q) solve_transposed(factor, q, found[i]);
  EACH(c, f + 1) {
    EACH(i, q) column[i] = found[i][c];
    solve_transposed(factor, q, column);
    EACH(i, q) found[i][c] = column[i];
  }
}

// The fronts get the gradient by them, and `by_effects` that by b_u. Its partials are the gradient
// by L. Gives that by the logarithm of the precision.
SHAPED double pull_back_elimination(const Run* run, Square root, const double* ancestors, int q,
                                    int f) {
  const Index n = run->levels, side = f + 1 - q;
  double by_log_precision = 0, w[ROOM], v[ROOM], by_w[ROOM], by_effects[ROOM];
  Square by_rest, by_root, own, front, factor, found, by_front;
  EACH(a, f + 1 - q)
    EACH(b, f + 1 - q) {
      const Index row = a + 1 < side ? a : run->parent_side - 1;
      const Index column = b + 1 < side ? b : run->parent_side - 1;
      const Index place =
          (row * (run->parent_side + run->parent_offset) + column) * run->parent_levels;
      by_rest[a][b] = run->ridge == 0 || a + b == 2 * (side - 1) ? 0 : run->parent_front[place];
    }
  EACH(i, q)
    EACH(k, q) by_root[i][k] = 0;
  for (Index j = run->first; j < run->end; j += run->step) {
    load_front(run, j, q, f, own, front);
    load_factor(run, j, q, f, factor);
    EACH(i, q) {
      v[i] = w[i] = run->standard[i * n + j];
      by_w[i] = run->slots[i * n + j];
      by_effects[i] = run->by_effects[i * n + j];
    }
    solve_transposed(factor, q, v);
    pull_back_factor(factor, w, by_w, ancestors, by_rest, q, f, found);
    // First L times what was found, and then its square part times L' / 2.
    EACH(i, q)
      EACH(c, f + 1) {
        by_front[i][c] = 0;
        EACH(k, q) by_front[i][c] = MAD(root[i][k], found[k][c], by_front[i][c]);
      }
    EACH(i, q)
      EACH(k, q) {
        double sum = by_effects[i] * v[k];
        EACH(c, f + 1) sum = MAD(front[i][c], (c < q ? by_front[c][k] : found[k][c]), sum);
        by_root[i][k] += sum;
      }
    EACH(i, q)
      EACH(c, f + 1) {
        double twice = c < q ? 0 : by_front[i][c];
        EACH(k, q)
          if (c < q) twice = MAD(by_front[i][k], root[c][k], twice);
        by_log_precision += (c < q ? twice / 2 : twice) * own[i][c];
        if (c == f) run->by_effects[i * n + j] = twice;
        if (run->has_children)
          run->fronts[(i * (f + 1) + c) * n + j] = run->fronts[(c * (f + 1) + i) * n + j] =
              twice / 2;
      }
    EACH(a, f + 1 - q)
      EACH(b, f + 1 - q) {
        if (run->has_children) run->fronts[((q + a) * (f + 1) + q + b) * n + j] = by_rest[a][b];
      }
  }
  EACH(i, q)
    EACH(k, q) run->partials[(i * q + k) * run->runs] = by_root[i][k];
  return by_log_precision;
}

HELPER void find_run(const Centring* c, LOCAL const Tier* tier, Index index, __global double* slots,
                     Run* run) {
  LOCAL const CentringPlan* plan = c->plan;
  LOCAL const Tier* parent = c->tiers + tier->parent;
  __global const i64* row = c->indices + tier->runs + 4 * index;
  run->first = row[0];
  run->step = row[1];
  run->end = row[2];
  run->levels = tier->levels;
  run->runs = tier->run_count;
  run->has_children = tier->has_children != 0;
  run->precision = c->precision;
  run->ridge = tier->covariance < 0 ? 0 : 1;
  run->parent_levels = parent->levels;
  run->parent_offset = tier->offset;
  run->parent_side = parent->width + 1 - tier->offset;
  run->parent_front =
      c->work + parent->fronts + tier->offset * (parent->width + 2) * parent->levels + row[3];
  run->ancestors = c->work + parent->values + tier->offset * parent->levels + row[3];
  run->information = c->frozen + tier->information;
  run->slots = slots + tier->slots;
  run->pulls = c->work + plan->pulls + tier->slots;
  run->effects = c->work + plan->values + tier->slots;
  run->by_effects = c->work + plan->by_values + tier->slots;
  run->standard = c->work + plan->standard + tier->slots;
  run->factors = c->work + tier->factors;
  run->fronts = c->work + tier->fronts;
  run->values = c->work + tier->values;
  run->by_values = c->work + tier->by_values;
  run->partials = c->work + plan->partials + index;
}

SHAPED double sweep_shape(enum Sweep stage, const Centring* c, LOCAL const Tier* tier,
                          __global double* slots, int q, int f) {
  double total = 0, ancestors[ROOM];
  Square root;
  Run run;
  EACH(i, q)
    EACH(k, q) {
      root[i][k] = tier->covariance >= 0 ? c->work[tier->root + (Index)i * q + k] : i == k ? 1 : 0;
    }
  FOR_LANES(index, tier->run_count) {
    find_run(c, tier, index, slots, &run);
    if (stage == ELIMINATE) {
      eliminate(&run, root, q, f);
    } else if (stage == PULL_BACK_SUBSTITUTION) {
      pull_back_substitution(&run, root, q, f);
    } else {
      EACH(a, f - q) ancestors[a] = run.ancestors[a * run.parent_levels];
      total += stage == SUBSTITUTE ? substitute(&run, root, ancestors, q, f)
                                   : pull_back_elimination(&run, root, ancestors, q, f);
    }
  }
  return total;
}

// `slots` are those of a point, or in the reverse mode those of its gradient. Gives the lane's
// share of what the stage gives.
SHAPED double sweep(enum Sweep stage, const Centring* c, LOCAL const Tier* tier,
                    __global double* slots) {
  const int columns = (int)tier->columns, width = (int)tier->width;
#define SWEEP_IF(q, f) \
  if (columns == (q) && width == (f)) return sweep_shape(stage, c, tier, slots, q, f);
  SHAPES(SWEEP_IF)
  return 0;
}
