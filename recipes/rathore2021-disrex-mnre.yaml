# Rathore et al. (2021), Table 3, mBERT+MNRE: AUC .817, micro-F1 .759, macro-F1 .706 on DiS-ReX.
# The settings are the defaults of DiS-ReX's released code.
# Compare with auc_trapezoid, max_micro_f1 and max_macro_f1.
# bagre train recipes/rathore2021-disrex-mnre.yaml --data_dir DIR
method: mnre
dataset_name: disrex
model_name_or_path: google-bert/bert-base-multilingual-uncased
per_device_train_batch_size: 16
max_bag_size: 2
max_length: 120
num_train_epochs: 5
learning_rate: 2e-5
head_learning_rate: 2e-5
