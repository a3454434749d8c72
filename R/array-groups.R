# Counts and sums by group. A grouping is a list of the integer `codes` of the rows on the
# device, which are NA or from 1 to `count`, and of each factor's `levels`.

# A true factor, like `model`, whose codes stay on the device until something reads them.
factor_on_device <- function(codes, model) {
  `attributes<-`(cpp_unmarked(codes), attributes(model)[c("levels", "class")])
}

# `make` turns the distinct values into a factor, so base R decides the levels and their order.
factor_by <- function(x, make) {
  distinct <- unique(bare(x))
  model <- make(fetch_values(distinct))
  codes <- on_device(as.integer(model), x)
  factor_on_device(take_at(codes, cpp_match(x, distinct)), model)
}

# `given` has further arguments of factor().
array_factor <- function(x, given = list()) {
  make <- function(values) do.call(by_base_r, c(list(factor, values), given))
  if (is_sortable(x)) `attr<-`(factor_by(x, make), "names", names(x))
}

is_grouping <- function(keys, length) {
  is_key <- function(x) is.atomic(x) && !is.complex(x) && !is.raw(x) && length(x) == length
  length > 0 && length < 2^31 && length(keys) > 0 && all(vapply(keys, is_key, NA))
}

# The values in `exclude` get no level. With `use_na`, missing codes get one as in table().
grouping_of <- function(keys, like, exclude = NA, use_na = "no") {
  make <- function(x) factor(x, exclude = exclude)
  grouping <- list(codes = NULL, count = 1, levels = vector("list", length(keys)))
  for (k in seq_along(keys)) {
    key <- keys[[k]]
    if (!is.factor(key)) key <- if (is_gpu_array(key)) factor_by(key, make) else make(key)
    codes <- codes_of(key, like)
    levels <- levels(key)
    if (use_na == "always" || use_na == "ifany" && anyNA(codes)) {
      levels <- union(levels, NA)
      codes <- apply_op("ifelse", is.na(codes), match(NA, levels), codes)
    }
    if (grouping$count * length(levels) >= 2^31) stop_input("There are 2^31 groups or more.")
    grouping$codes <- if (k == 1) {
      codes
    } else {
      grouping$codes + (codes - 1L) * as.integer(grouping$count)
    }
    grouping$count <- grouping$count * length(levels)
    grouping$levels[k] <- list(levels)
  }
  grouping
}

group_sizes <- function(grouping, codes = grouping$codes) {
  cpp_count_by_group(codes, 1, grouping$count)
}

array_tabulate <- function(bin, nbins) {
  codes <- first_resident(list(bin))
  if (is.null(codes) || !is.numeric(codes) || length(codes) >= 2^31) {
    return(NULL)
  }
  nbins <- nbins %||% max(codes, 1L, na.rm = TRUE)
  if (is_one_number(nbins) && nbins >= 0 && nbins < 2^31) cpp_count_by_group(codes, 1, trunc(nbins))
}

array_table <- function(keys, use_na, labels) {
  like <- first_resident(keys)
  if (is.null(like) || !is_grouping(keys, length(like)) || length(labels) != length(keys)) {
    return(NULL)
  }
  use_na <- check_choice(use_na, "useNA", c("no", "ifany", "always"))
  grouping <- grouping_of(keys, like, if (use_na == "no") c(NA, NaN), use_na)
  counts <- fetch_values(group_sizes(grouping))
  structure(
    array(counts, lengths(grouping$levels), setNames(grouping$levels, labels)), class = "table"
  )
}

#' @export
rowsum.gpu_array <- function(x, group, reorder = TRUE, na.rm = FALSE, ...) {
  is_usual <- all(
    is_gpu_array(x), is.numeric(x), length(dim(x)) <= 2, is_flag(reorder), is_flag(na.rm),
    is_grouping(list(group), NROW(x)), !is.object(group) || is.factor(group) || is_numbers(group)
  )
  if (!is_usual) {
    return(by_base_r(rowsum, x, group, reorder, na.rm = na.rm, ...))
  }
  values <- if (na.rm) zero_where_missing(x) else x
  found <- (if (reorder) sums_by_range(values, group)) %||% sums_by_value(values, group, reorder)
  labels <- list(as.character(found$groups), if (is_matrix(x)) colnames(x))
  with_attributes(found$sums, list(dim = c(length(found$groups), NCOL(x)), dimnames = labels))
}

# R's numbers with their attributes, on the device of `like`.
beside <- function(x, like) {
  with_attributes(on_device(x, like), attributes(x))
}

# Whole numbers in a narrow range are their own codes. Gives NULL for any other `group`.
sums_by_range <- function(x, group) {
  if (!is.factor(group) && !(is_numbers(group) && element_type(group) == "integer")) {
    return(NULL)
  }
  codes <- if (is.factor(group)) codes_of(group, x) else on_device(group, x)
  range <- cpp_extremes(codes)
  count <- diff(range[1:2]) + 1
  if (anyNA(range) || count > max(length(codes), 1000)) {
    return(NULL)
  }
  sizes <- cpp_count_by_group(codes, range[[1]], count)
  sums <- cpp_fold_by_group(x, "sum", codes, range[[1]], count)
  groups <- range[[1]]:range[[2]]
  if (cpp_extremes(sizes)[[1]] == 0) {
    is_present <- fetch_values(sizes) > 0
    sums <- with_dims(sums, c(count, length(sums) / count))[is_present, ]
    groups <- groups[is_present]
  }
  list(sums = sums, groups = if (is.factor(group)) levels(group)[groups] else groups)
}

sums_by_value <- function(x, group, reorder) {
  if (anyNA(group)) warn_gpubase("input", "missing values for 'group'")
  if (is_gpu_array(group)) group <- bare(group)
  groups <- unique(group)
  if (reorder) groups <- sort(groups, na.last = TRUE)
  codes <- if (is_gpu_array(group)) cpp_match(group, groups) else on_device(match(group, groups), x)
  list(sums = cpp_fold_by_group(x, "sum", codes, 1, length(groups)), groups = to_host(groups))
}
