# Hu et al. (2021), Table 4, BRE: AUC .625 on NYT-FB60K.
# The paper gives no settings. These are those of its released script, which is for NYT-FB60K.
# That script keeps the best epoch on test. bagre chooses on held-out training pairs.
# bagre train recipes/hu2021-nyt-fb60k-bre.yaml --data_dir DIR
method: bre
dataset_name: nyt-fb60k
model_name_or_path: google-bert/bert-base-uncased
per_device_train_batch_size: 128
max_bag_size: 30
max_length: 100
classifier_dropout: 0.5
warmup_steps: 500
num_train_epochs: 15
learning_rate: 3e-5
head_learning_rate: 3e-5
