"""The storage for several machines: a bucket of S3, or of any server that speaks its protocol."""

from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from storages.backends.s3 import S3Storage

MB = 1024 * 1024
CONNECT_SECONDS, READ_SECONDS, TRIES = 3, 15, 2


class Bucket(S3Storage):
    """It uses the address and keys that it is given, whatever the machine's own AWS settings."""

    def __init__(self, *, addressing_style: str, **options: str) -> None:
        super().__init__(
            security_token=None,
            session_profile=None,
            max_memory_size=MB,
            client_config=Config(
                s3={"addressing_style": addressing_style},
                signature_version="s3v4",
                # The mode "auto" would ask a cloud's metadata service for the region.
                defaults_mode="standard",
                connect_timeout=CONNECT_SECONDS,
                read_timeout=READ_SECONDS,
                retries={"mode": "standard", "total_max_attempts": TRIES},
                # Many servers other than Amazon's refuse the newer checksums.
                request_checksum_calculation="when_required",
                response_checksum_validation="when_required",
            ),
            # Each file in one request, so that a crash leaves no parts behind.
            transfer_config=TransferConfig(
                use_threads=False, multipart_threshold=1024 * MB, num_download_attempts=1
            ),
            **options,
        )
