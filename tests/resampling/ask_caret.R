# Records caret's answers for test_against_caret.py: Rscript ask_caret.R > caret.json
suppressMessages(library(caret))
set.seed(1)
classes <- factor(rep(c("a", "b", "c"), c(23, 11, 7)))
numbers <- (1:41)^2 %% 37 + 0.5
edges <- unique(quantile(numbers, seq(0, 1, length = 5)))
bins <- cut(numbers, edges, include.lowest = TRUE, labels = FALSE)
frame <- data.frame(row = seq_along(classes))
from_zero <- function(sets) unname(lapply(sets, function(rows) I(rows - 1)))
slices <- function(...) lapply(createTimeSlices(1:14, ...), from_zero)
cat(jsonlite::toJSON(list(
  classes = classes,
  numbers = numbers,
  bins = bins,
  partition_classes = createDataPartition(classes, p = 0.7)[[1]] - 1,
  partition_numbers = createDataPartition(numbers, p = 0.7)[[1]] - 1,
  folds = from_zero(createFolds(classes, k = 4)),
  resample = createResample(classes, 1)[[1]] - 1,
  down_sample = downSample(frame, classes)$row - 1,
  up_sample = upSample(frame, classes)$row - 1,
  fixed_slices = slices(5, 3),
  growing_slices = slices(4, 2, fixedWindow = FALSE, skip = 2)
)), "\n", sep = "")
